// The GC heap of a .NET process in a report.
#pragma once

#include "base/json_writer.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {

inline constexpr const char* kGcTypesTitle = "Live objects";
inline constexpr const char* kGcHoldersTitle = "Holders of objects";

void print_gc_heap(const ReportContext& report);
// As members of the process's object.
void write_gc_heap(JsonWriter& json, const Profile& profile, const Process& process, const Listing& listing);

// A type's name, cut to the width of a line.
std::string fit_type_name(std::string_view name, const Listing& listing);

}  // namespace tracelens::viewer
