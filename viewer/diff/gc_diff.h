// The GC heap of a .NET process in a diff.
#pragma once

#include "base/json_writer.h"
#include "viewer/diff/diff.h"
#include "viewer/report/terminal.h"

namespace tracelens::viewer {

// Nothing unless one of the profiles should know the GC heap, or the listing asks for it.
void print_gc_changes(Terminal& out, const Diff& diff, const Listing& listing);
// As members of the diff's object.
void write_gc_changes(JsonWriter& json, const Diff& diff, const Listing& listing);

}  // namespace tracelens::viewer
