#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "viewer/top/chart.h"
#include "viewer/top/dashboard.h"
#include "viewer/top/tables.h"

namespace tracelens::viewer {
namespace {

using KeyHints = std::vector<std::pair<std::string, std::string>>;

std::vector<Line> help_lines(const std::string& quit_label) {
  const KeyHints keys{{"Up Down j k", "Choose a row. Also PgUp, PgDn, Home and End"},
                      {"Enter Right", "Split the row by its callers"},
                      {"Esc Left", "Go back, or drop the search"},
                      {"s S", "Sort by the next or the previous column"},
                      {"/", "Search in functions, files and modules"},
                      {"p Space", "Pause the view. The program and the recording go on"},
                      {"z", "Count growth from now"},
                      {"r", "Chart the last two minutes, or the whole recording"},
                      {"w", "Write a snapshot in this folder"},
                      {"W", "Likewise, with leaks and holders. The process stands still for it"},
                      {"t", "Choose another process of the tree"},
                      {"q Ctrl-C", quit_label}};
  std::vector<Line> lines{{}};
  for (const auto& [key, meaning] : keys) lines.push_back({{fmt::format("{:>12}  ", key), Style::code}, meaning});
  return lines;
}

Line hint_line(const KeyHints& hints) {
  Line line;
  for (const auto& [key, meaning] : hints) {
    line.emplace_back(key, Style::code);
    line.emplace_back(" " + meaning + "  ");
  }
  return line;
}

}  // namespace

Picture Dashboard::draw(ScreenSize size) {
  Picture picture;
  draw_heading(size, picture);
  const size_t last_row = size.rows - 1;
  if (page_ == Page::help) {
    std::ranges::move(help_lines(quit_label_), std::back_inserter(picture.lines));
  } else if (page_ == Page::processes) {
    draw_table(process_table(processes_), last_row, picture);
  } else if (view_) {
    picture.lines.push_back(table_title(size.columns));
    draw_table(line_table(*view_, query_.order, size.columns), last_row, picture);
  }
  picture.lines.resize(last_row);
  picture.lines.push_back(last_line());
  return picture;
}

void Dashboard::draw_heading(ScreenSize size, Picture& picture) const {
  // The charts take up to a third of the screen.
  constexpr size_t kRowsPerChartRow = 12;
  constexpr size_t kTallestChart = 4;
  if (!view_) return picture.lines.push_back({{has_ended_ ? "" : "Waiting for the first figures", Style::faint}});
  const profile::LiveSummary& summary = view_->summary;
  picture.lines.push_back(title_line(*view_, has_ended_ ? "ENDED  " : is_frozen_ ? "PAUSED  " : "", size.columns));
  if (page_ == Page::help) return;
  std::vector<Line> charts;
  if (const size_t height = std::min(size.rows / kRowsPerChartRow, kTallestChart); height > 0 && page_ == Page::lines) {
    charts = draw_charts(summary, charts_recent_ ? recent_ : summary.timeline, {size.columns, height});
  }
  if (charts.empty()) charts = {totals_line(summary)};
  std::ranges::move(charts, std::back_inserter(picture.lines));
  std::ranges::move(caveat_lines(summary), std::back_inserter(picture.lines));
}

// Adds the captions, and as many rows as fit before `end_row` with the cursor among them.
void Dashboard::draw_table(std::vector<Line> table, size_t end_row, Picture& picture) {
  picture.lines.push_back(std::move(table.front()));
  const size_t count = table.size() - 1;
  if (picture.lines.size() >= end_row || count == 0) return;
  page_rows_ = end_row - picture.lines.size();
  Cursor& at = cursor();
  at.row = std::min(at.row, count - 1);
  const size_t shown = std::min(page_rows_, count);
  at.first_shown = std::clamp(at.first_shown, at.row - std::min(at.row, shown - 1), std::min(at.row, count - shown));
  picture.selected = picture.lines.size() + at.row - at.first_shown;
  for (size_t row = 0; row < shown; ++row) picture.lines.push_back(std::move(table[1 + at.first_shown + row]));
}

Line Dashboard::table_title(size_t columns) const {
  constexpr size_t kShortestTitle = 20;
  std::string remark = query_.search.empty() ? "" : fmt::format(" with '{}'", query_.search);
  if (steps_.empty()) {
    if (const std::string growth = growth_remark(view_->summary); !growth.empty()) remark += ", " + growth;
    return {{format_count(view_->row_count, "line"), Style::strong}, {remark, Style::faint}};
  }
  std::string title = "Callers of ";
  for (const Step& step : steps_) title += (&step == steps_.data() ? "" : " ← ") + printable(step.label);
  const size_t room = std::max(columns - std::min(columns, remark.size()), kShortestTitle);
  return {{abridge(title, room), Style::strong}, {remark, Style::faint}};
}

Line Dashboard::last_line() const {
  if (is_typing_)
    return {{"Search: ", Style::code}, query_.search + "_", {"  Enter keeps it, Esc drops it", Style::faint}};
  if (message_) return {*message_};
  if (page_ == Page::help) return hint_line({{"Esc", "back"}, {"q", "quit"}});
  if (page_ == Page::processes) return hint_line({{"Enter", "watch"}, {"Esc", "back"}, {"q", "quit"}});
  return hint_line({{"q", "quit"},
                    {"?", "help"},
                    {"Enter", "callers"},
                    steps_.empty() ? KeyHints::value_type{"t", "tree"} : KeyHints::value_type{"Esc", "back"},
                    {"s", "sort"},
                    {"/", "search"},
                    {"p", is_paused_ ? "go on" : "pause"},
                    {"w", "snapshot"}});
}

}  // namespace tracelens::viewer
