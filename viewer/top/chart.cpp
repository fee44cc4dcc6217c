#include "viewer/top/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/units.h"

namespace tracelens::viewer {
namespace {

using profile::TimePoint;

constexpr size_t kLabelWidth = 23;

// The highest levels in one column's stretch of time, and its mean rate.
struct ChartColumn {
  double heap_bytes = 0;
  double rss_bytes = 0;
  double gc_bytes = 0;
  double allocations_per_s = 0;
};

struct Series {
  const char* name;
  double ChartColumn::*value;
  std::optional<uint64_t> now;
  const char* if_unknown;
  std::string (*format)(uint64_t);
  Style style;
};

// A point lasts until the next.
std::vector<ChartColumn> to_columns(std::span<const TimePoint> points, size_t width) {
  std::vector<ChartColumn> columns(width);
  const auto span_ns = static_cast<double>(points.back().time_ns - points.front().time_ns);
  if (span_ns == 0) return columns;
  const double column_ns = span_ns / static_cast<double>(width);
  const auto place = [&](const TimePoint& point) {
    return static_cast<double>(point.time_ns - points.front().time_ns) / column_ns;
  };
  for (size_t number = 0; number + 1 < points.size(); ++number) {
    const TimePoint& point = points[number];
    const double from = place(point);
    const double to = place(points[number + 1]);
    for (double left = std::floor(from); left < std::min(to, static_cast<double>(width)) && from < to; ++left) {
      ChartColumn& column = columns[static_cast<size_t>(left)];
      column.heap_bytes = std::max(column.heap_bytes, static_cast<double>(point.heap_bytes));
      column.rss_bytes = std::max(column.rss_bytes, static_cast<double>(point.rss_bytes));
      column.gc_bytes = std::max(column.gc_bytes, static_cast<double>(point.gc_bytes));
      const double share = (std::min(to, left + 1) - std::max(from, left)) / (to - from);
      column.allocations_per_s += static_cast<double>(point.allocations) * share * 1e9 / column_ns;
    }
  }
  return columns;
}

void add_chart(const Series& series, const std::vector<ChartColumn>& columns, size_t height, std::vector<Line>& lines) {
  constexpr std::array kEighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  // The present is newer than any column.
  const double highest =
      std::max(std::ranges::max(columns, {}, series.value).*series.value, static_cast<double>(series.now.value_or(0)));
  const std::string now = series.now ? series.format(*series.now) : series.if_unknown;
  for (size_t row = 0; row < height; ++row) {
    std::string bars;
    for (const ChartColumn& column : columns) {
      // The top eighth stays empty, to part this chart from the one above.
      const double eighths = highest > 0 ? column.*series.value / highest * (static_cast<double>(height) * 8 - 1) : 0;
      const double in_this_row = std::ceil(eighths) - static_cast<double>(height - 1 - row) * 8;
      bars += kEighths.at(static_cast<size_t>(std::clamp(in_this_row, 0.0, 8.0)));
    }
    const std::string value = row == 0 ? now : row == 1 ? series.format(std::llround(highest)) : "";
    const char* const name = row == 0 ? series.name : row == 1 ? "  highest" : "";
    lines.push_back(
        {{fmt::format("{:<9}{:>{}}  ", name, value, kLabelWidth - 11), row == 0 ? Style::strong : Style::faint},
         {bars, series.style}});
  }
}

}  // namespace

uint64_t per_second(uint64_t amount, const profile::LiveSummary& summary) {
  const double rate = static_cast<double>(amount) * 1e9 / static_cast<double>(summary.interval_ns);
  // Something must not show as nothing.
  return amount == 0 ? 0 : std::max(std::llround(rate), 1LL);
}

std::vector<Line> draw_charts(const profile::LiveSummary& summary, std::span<const TimePoint> points, ScreenSize size) {
  if (points.empty() || size.columns <= kLabelWidth) return {};
  const size_t width = size.columns - kLabelWidth;
  const std::vector<ChartColumn> columns = to_columns(points, width);
  const uint64_t rss_bytes = summary.process.rss_bytes;
  const auto format_rate = [](uint64_t count) { return format_count(count); };
  std::optional<uint64_t> rate;
  if (summary.interval_ns != 0) rate = per_second(summary.totals.allocations, summary);

  const uint64_t gc_bytes = points.back().gc_bytes;
  std::vector<Series> all{{"Heap", &ChartColumn::heap_bytes, summary.process.live_bytes, "", format_size, Style::code},
                          {"GC heap", &ChartColumn::gc_bytes, gc_bytes, "", format_size, Style::plain},
                          {"RSS", &ChartColumn::rss_bytes, rss_bytes != 0 ? std::optional(rss_bytes) : std::nullopt,
                           "unknown", format_size, Style::good},
                          {"Allocs/s", &ChartColumn::allocations_per_s, rate, "-", format_rate, Style::notice}};
  if (gc_bytes == 0) all.erase(all.begin() + 1);
  std::vector<Line> lines;
  for (const Series& series : all) add_chart(series, columns, size.rows, lines);
  const std::string ago = format_duration(points.back().time_ns - points.front().time_ns) + " ago";
  lines.push_back({std::string(kLabelWidth, ' '),
                   {fmt::format("{:<{}}now", ago, width - std::min<size_t>(width, 3)), Style::faint}});
  return lines;
}

}  // namespace tracelens::viewer
