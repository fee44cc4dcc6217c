// The members of "conclusions" that only a page gets, as they take a pass over all stacks or read other files.
#pragma once

#include <string>
#include <vector>

#include "base/json_writer.h"
#include "collector/profile/profile.h"

namespace tracelens::page {

// Writes "processes": for each one, what the report's rules say of its sites, reallocs and holders.
void write_page_conclusions(JsonWriter& json, const profile::Profile& profile);

// Writes "sources": the lines around each frame that leads a heap site or allocated a holder's blocks, and no others.
void write_sources(JsonWriter& json, const profile::Profile& profile, const std::vector<std::string>& folders);

}  // namespace tracelens::page
