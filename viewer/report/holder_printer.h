// A tree of holders as text or JSON, for a report and for a diff.
#pragma once

#include "base/json_writer.h"
#include "viewer/query/holders.h"
#include "viewer/report/report.h"
#include "viewer/report/terminal.h"

namespace tracelens::viewer {

enum class HolderFigures : uint8_t { sizes, changes };

// Leaves out the small steps, and puts a step on the line of its parent if it has nearly all of that.
void print_holder_tree(Terminal& out, const HolderStep& top, const Listing& listing, HolderFigures figures);
// An array of the children of `top`, each with its own. Of changes, only the steps that have any.
void write_holder_tree(JsonWriter& json, const HolderStep& top, HolderFigures figures);

}  // namespace tracelens::viewer
