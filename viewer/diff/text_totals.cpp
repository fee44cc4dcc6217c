// The head of a diff: what its two sides are, and how their totals differ.
#include <fmt/format.h>

#include "base/units.h"
#include "viewer/diff/text_parts.h"
#include "viewer/query/caveats.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

Span relative_change(uint64_t before, uint64_t after) {
  if (before == 0 || before == after) return "";
  const double ratio = static_cast<double>(after) / static_cast<double>(before);
  return {ratio >= 3 ? fmt::format("×{:.1f}", ratio) : fmt::format("{:+.1f}%", 100 * (ratio - 1)), Style::faint};
}

Line change_row(std::string_view title, uint64_t before, uint64_t after, const Measure& unit) {
  return {title, unit.format(before), unit.format(after), signed_change(before, after, unit),
          relative_change(before, after)};
}

void print_side(Terminal& out, std::string_view name, const Query& query) {
  constexpr size_t kLongestCommand = 100;
  const Profile& profile = query.profile();
  const size_t processes = query.processes().size();
  const Process* first = processes == 0 ? nullptr : &query.process(query.processes()[0]);
  std::string moment;
  if (profile.snapshot && first != nullptr) {
    moment = fmt::format("  snapshot at {}, after {}", format_date(end_unix_ms(profile)),
                         format_duration(first->end_ns - std::min(first->start_ns, first->end_ns)));
  }
  out.line({{name, Style::faint},
            "  ",
            {first == nullptr ? "" : abridge(command_line(*first), kLongestCommand), Style::strong},
            {moment, Style::faint},
            {processes == 1 ? "" : fmt::format("  {} processes, added up", format_count(processes)), Style::faint}});
  for (const std::string& note : caveats(profile)) out.line({"     ", {"Note: " + note, Style::notice}});
}

PeakRss highest_rss(const Query& query) {
  Overview all;
  for (const uint32_t process : query.processes()) all.add(query.process(process), {});
  return all.highest_rss;
}

void add_resident_memory(const Diff& diff, std::vector<Line>& rows) {
  const std::optional<profile::RssSplit> before = resident_memory(diff.old_query());
  const std::optional<profile::RssSplit> after = resident_memory(diff.new_query());
  const bool are_snapshots = diff.old_query().profile().snapshot && diff.new_query().profile().snapshot;
  const char* title = are_snapshots ? "RSS" : "RSS at the end";
  if (before && after) {
    rows.push_back(change_row(title, before->total_bytes, after->total_bytes, kBytes));
    for (const RssPart& part : kRssParts) {
      rows.push_back(
          change_row(fmt::format("  {}", part.title), (*before).*part.member, (*after).*part.member, kBytes));
      if (part.member != &profile::RssSplit::anonymous_bytes) continue;
      for (const RuntimeRssPart& inner : kRuntimeRssParts) {
        const std::optional<uint64_t> from = (*before).*inner.member;
        const std::optional<uint64_t> to = (*after).*inner.member;
        if (from && to) rows.push_back(change_row(fmt::format("    {}", inner.title), *from, *to, kBytes));
      }
    }
  } else if (before || after || are_snapshots) {
    const auto total = [](const auto& rss) {
      return rss ? Span(format_size(rss->total_bytes)) : Span("unknown", Style::faint);
    };
    rows.push_back({title, total(before), total(after)});
  }
}

}  // namespace

Span signed_change(uint64_t before, uint64_t after, const Measure& unit) {
  if (before == after) return {"same", Style::faint};
  if (after > before) return {"+" + unit.format(after - before), Style::bad};
  return {"-" + unit.format(before - after), Style::good};
}

void print_sides_and_totals(Terminal& out, const Diff& diff) {
  print_side(out, "old", diff.old_query());
  print_side(out, "new", diff.new_query());
  const Change& totals = diff.totals();
  std::vector<Line> rows{captions({"", "old", "new", "change"})};
  for (const Measure& by :
       {kPeak, kUnfreed, kLeaked, kCount, kBytes, kTemporary, kMapped, kMappedFiles, kThreadStacks, kCalls}) {
    const bool is_absent = by.member == nullptr && totals.before[by] == 0 && totals.after[by] == 0;
    if (is_absent || (by != kTemporary && !diff.knows(by))) continue;
    if (diff.knows(by)) {
      rows.push_back(change_row(by.title, totals.before[by], totals.after[by], by));
      continue;
    }
    const auto side = [&](const Query& query, const Amounts& amounts) {
      return saw_every_block(query.profile()) ? Span(by.format(amounts[by])) : Span("unknown", Style::faint);
    };
    rows.push_back({by.title, side(diff.old_query(), totals.before), side(diff.new_query(), totals.after)});
  }
  rows.push_back({"Peak RSS", highest_rss(diff.old_query()).format(), highest_rss(diff.new_query()).format()});
  add_resident_memory(diff, rows);
  out.line();
  out.table("<>>>>", rows);
}

}  // namespace tracelens::viewer
