// The text of `top`: its heading and its two tables, for a given width.
#pragma once

#include "collector/profile/live_view.h"
#include "viewer/top/picture.h"

namespace tracelens::viewer {

// The process and its age, with `state` after the pid.
Line title_line(const profile::LiveView& view, std::string_view state, size_t columns);
// The heap, its peak, RSS and the rate, for where there is no chart.
Line totals_line(const profile::LiveSummary& summary);
std::vector<Line> caveat_lines(const profile::LiveSummary& summary);
// "growth +1.50 MiB in the last 12.0 s", or empty while that is unknown.
std::string growth_remark(const profile::LiveSummary& summary);

// "parse config.c:12"
std::string row_label(const profile::LiveRow& row);

// Both start with a line of captions. A narrow table leaves figures out, but never the one that it is sorted by.
std::vector<Line> line_table(const profile::LiveView& view, profile::LiveOrder order, size_t columns);
std::vector<Line> process_table(const std::vector<profile::LiveProcessRow>& processes);

// Puts each process after its parent.
void sort_as_tree(std::vector<profile::LiveProcessRow>& processes);

// All of the above but the processes, as `top --once` prints it.
void print_live_view(const profile::LiveView& view, profile::LiveOrder order, size_t columns, Terminal& out);

}  // namespace tracelens::viewer
