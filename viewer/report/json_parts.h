// What the JSON outputs have in common.
#pragma once

#include "base/json_writer.h"
#include "viewer/query/sites.h"
#include "viewer/query/stacks.h"

namespace tracelens::viewer {

// The field "stack", innermost frame first.
void write_stack(JsonWriter& json, const Profile& profile, StackId stack);
// A field for each figure, but none for leaks or temporaries unless they are known.
void write_heap(JsonWriter& json, const Heap& heap, bool knows_leaks, std::string_view count_name = "count",
                bool knows_temporary = true);
// The fields that say how far a profile can be trusted.
void write_provenance(JsonWriter& json, const Profile& profile);

}  // namespace tracelens::viewer
