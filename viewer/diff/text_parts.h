#pragma once

#include "viewer/diff/diff.h"
#include "viewer/report/terminal.h"

namespace tracelens::viewer {

// "+1.50 KiB" or "same", in the unit of a figure.
Span signed_change(uint64_t before, uint64_t after, const Measure& unit);
void print_sides_and_totals(Terminal& out, const Diff& diff);

}  // namespace tracelens::viewer
