#include "viewer/top/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "viewer/query/names.h"
#include "viewer/top/chart.h"

namespace tracelens::viewer {
namespace {

using profile::LiveOrder;
using profile::LiveProcessRow;

struct FigureColumn {
  LiveOrder order;
  const char* caption;
  size_t width;
  size_t least_screen;  // On a narrower screen it is shown only when the table is sorted by it.
};

constexpr FigureColumn kFigureColumns[] = {{LiveOrder::live_bytes, "LIVE", 9, 0},
                                           {LiveOrder::growth, "GROWTH", 11, 44},
                                           {LiveOrder::allocations, "ALLOCS/S", 11, 64},
                                           {LiveOrder::allocated_bytes, "BYTES/S", 10, 120},
                                           {LiveOrder::live_blocks, "BLOCKS", 12, 100}};

std::string format_growth(int64_t bytes) {
  return bytes == 0 ? "0" : (bytes > 0 ? "+" : "-") + format_size(std::abs(bytes));
}

std::string figure_text(LiveOrder column, const profile::LiveFigures& figures, const profile::LiveSummary& summary) {
  if (column == LiveOrder::live_bytes) return format_size(figures.live_bytes);
  if (column == LiveOrder::live_blocks) return format_count(figures.live_blocks);
  if (summary.interval_ns == 0) return "-";
  if (column == LiveOrder::growth) return format_growth(figures.growth);
  if (column == LiveOrder::allocations) return format_count(per_second(figures.allocations, summary));
  return figures.allocations == 0 ? "0" : format_size(per_second(figures.allocated_bytes, summary));
}

Style figure_style(LiveOrder column, std::string_view text, int64_t growth) {
  if (text == "0" || text == "-") return Style::faint;
  if (column != LiveOrder::growth) return Style::plain;
  return growth > 0 ? Style::bad : Style::good;
}

// The place is what the user goes to, so it is the function that gives way. Callers take what room is left.
void add_names(const profile::LiveRow& row, size_t room, Line& line) {
  constexpr size_t kShortestName = 12;
  if (row.line == profile::LineId::none) return line.push_back({row_label(row), Style::faint});
  const std::string place = abridge(printable(row.place), std::max(room / 2, kShortestName));
  const size_t room_for_name = std::max(room - std::min(room, width_of(place) + 1), kShortestName);
  const std::string function = abridge(printable(row.function), room_for_name);
  line.emplace_back(function, Style::strong);
  line.emplace_back(place.empty() ? "" : " " + place, Style::plain);
  size_t used = width_of(function) + 1 + width_of(place);
  for (const std::string& caller : row.callers) {
    const Span step(" ← " + caller, Style::faint);
    used += width_of(step.text);
    if (used > room) break;
    line.push_back(step);
  }
}

// Without the program's folder, which would leave no room for its arguments.
std::string command_of(const LiveProcessRow& row) {
  profile::Process process{.command = row.command};
  if (!process.command.empty()) process.command.front() = std::string(program_name(process));
  return command_line(process);
}

std::string rss_text(const LiveProcessRow& process) {
  return process.rss_bytes != 0 ? format_size(process.rss_bytes) : "unknown";
}

}  // namespace

Line title_line(const profile::LiveView& view, std::string_view state, size_t columns) {
  constexpr size_t kShortestCommand = 12;
  const profile::LiveSummary& summary = view.summary;
  const std::string pid = fmt::format("pid {}  ", summary.process.pid);
  std::string facts = "  traced for " + format_duration(summary.time_ns - summary.start_ns);
  if (view.process_count > 1) facts += fmt::format(", 1 of {} processes", format_count(view.process_count));
  const size_t taken = std::min(columns, pid.size() + state.size() + facts.size());
  return {pid,
          {state, Style::bad},
          {abridge(printable(command_of(summary.process)), std::max(columns - taken, kShortestCommand)), Style::strong},
          {facts, Style::faint}};
}

Line totals_line(const profile::LiveSummary& summary) {
  std::string text = fmt::format("heap {} (peak {}), RSS {}", format_size(summary.process.live_bytes),
                                 format_size(summary.peak_bytes), rss_text(summary.process));
  if (!summary.timeline.empty() && summary.timeline.back().gc_bytes != 0) {
    text += ", GC heap " + format_size(summary.timeline.back().gc_bytes);
  }
  if (summary.interval_ns != 0) {
    text += fmt::format(", {} allocations/s", format_count(per_second(summary.totals.allocations, summary)));
  }
  return {text};
}

std::vector<Line> caveat_lines(const profile::LiveSummary& summary) {
  std::vector<Line> lines;
  for (const std::string& caveat : summary.caveats) lines.push_back({{"note: " + caveat, Style::notice}});
  return lines;
}

std::string growth_remark(const profile::LiveSummary& summary) {
  if (summary.interval_ns == 0) return "";
  return fmt::format("growth {} in the last {}", format_growth(summary.totals.growth),
                     format_duration(summary.growth_ns));
}

std::string row_label(const profile::LiveRow& row) {
  if (row.line == profile::LineId::none) return "[no further frame]";
  return row.place.empty() ? row.function : row.function + " " + row.place;
}

std::vector<Line> line_table(const profile::LiveView& view, LiveOrder order, size_t columns) {
  std::vector<Line> lines(view.rows.size() + 1);
  size_t used = 2;
  for (const FigureColumn& column : kFigureColumns) {
    const bool is_sorted = column.order == order;
    if (!is_sorted && columns < column.least_screen) continue;
    used += column.width;
    const auto cell = [&](const std::string& text, Style style) {
      return Span(std::string(column.width - std::min(column.width - 1, width_of(text)), ' ') + text, style);
    };
    lines[0].push_back(is_sorted ? cell(std::string("▾") + column.caption, Style::strong)
                                 : cell(column.caption, Style::faint));
    for (size_t row = 0; row < view.rows.size(); ++row) {
      const profile::LiveFigures& figures = view.rows[row].figures;
      const std::string text = figure_text(column.order, figures, view.summary);
      lines[row + 1].push_back(cell(text, figure_style(column.order, text, figures.growth)));
    }
  }
  lines[0].emplace_back("  LINE", Style::faint);
  for (size_t row = 0; row < view.rows.size(); ++row) {
    lines[row + 1].emplace_back("  ");
    add_names(view.rows[row], columns - std::min(columns, used), lines[row + 1]);
  }
  return lines;
}

void sort_as_tree(std::vector<LiveProcessRow>& processes) {
  std::set<int64_t> pids;
  for (const LiveProcessRow& process : processes) pids.insert(process.pid);
  // Both hold their processes last first, as the next to be listed is taken from the back.
  std::map<int64_t, std::vector<LiveProcessRow>> children;
  std::vector<LiveProcessRow> waiting;
  for (auto process = processes.rbegin(); process != processes.rend(); ++process) {
    (pids.contains(process->parent_pid) ? children[process->parent_pid] : waiting).push_back(std::move(*process));
  }
  processes.clear();
  while (!waiting.empty() || !children.empty()) {
    // A pid that was used again can make a circle, which has no root.
    if (waiting.empty()) waiting = std::move(children.extract(children.begin()).mapped());
    processes.push_back(std::move(waiting.back()));
    waiting.pop_back();
    if (const auto own = children.extract(processes.back().pid)) {
      std::ranges::move(own.mapped(), std::back_inserter(waiting));
    }
  }
}

std::vector<Line> process_table(const std::vector<LiveProcessRow>& processes) {
  constexpr size_t kDeepest = 10;
  std::vector<Line> lines{{{fmt::format("{:>9}{:>11}{:>11}  COMMAND", "PID", "HEAP", "RSS"), Style::faint}}};
  std::map<int64_t, size_t> depths;
  for (const LiveProcessRow& process : processes) {
    const auto parent = depths.find(process.parent_pid);
    const size_t depth = parent != depths.end() ? std::min(parent->second + 1, kDeepest) : 0;
    depths[process.pid] = depth;
    lines.push_back(
        {fmt::format("{:>9}{:>11}{:>11}  ", process.pid, format_size(process.live_bytes), rss_text(process)),
         {depth > 0 ? std::string(2 * (depth - 1), ' ') + "└ " : "", Style::faint},
         command_of(process)});
  }
  return lines;
}

void print_live_view(const profile::LiveView& view, LiveOrder order, size_t columns, Terminal& out) {
  out.line(title_line(view, "", columns));
  out.line(totals_line(view.summary));
  if (const std::string growth = growth_remark(view.summary); !growth.empty()) out.line({growth});
  for (const Line& line : caveat_lines(view.summary)) out.line(line);
  out.line();
  for (const Line& line : line_table(view, order, columns)) out.line(line);
  if (view.row_count > view.rows.size()) {
    out.line({{"  and " + format_count(view.row_count - view.rows.size(), "more line"), Style::faint}});
  }
}

}  // namespace tracelens::viewer
