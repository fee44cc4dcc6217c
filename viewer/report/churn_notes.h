// What a site's blocks are like, in words and as JSON.
#pragma once

#include "base/json_writer.h"
#include "viewer/query/churn.h"
#include "viewer/query/figures.h"
#include "viewer/report/site_printer.h"

namespace tracelens::viewer {

// The notes on sizes, lifetimes, ages and realloc that have something to say. `heap` is of the same sites.
std::vector<Note> churn_notes(const Churn& churn, const Heap& heap);

// Writes the members "sizes", "lifetimes", "lifespans", "ages" and "reallocs".
void write_churn(JsonWriter& json, const Churn& churn, const Heap& heap);

}  // namespace tracelens::viewer
