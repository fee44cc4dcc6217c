#include <fmt/format.h>

#include "base/units.h"
#include "viewer/diff/diff.h"
#include "viewer/query/caveats.h"
#include "viewer/query/names.h"
#include "viewer/report/holder_printer.h"
#include "viewer/report/site_printer.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kLongestCommand = 100;

Span signed_change(const Change& change, const Measure& by) {
  if (change.size(by) == 0) return {"same", Style::faint};
  const bool grew = change.after[by] > change.before[by];
  return {fmt::format("{}{}", grew ? '+' : '-', by.format(change.size(by))), grew ? Style::bad : Style::good};
}

std::string relative_change(const Change& change, const Measure& by) {
  if (change.before[by] == 0 || change.size(by) == 0) return "";
  const double ratio = static_cast<double>(change.after[by]) / static_cast<double>(change.before[by]);
  return ratio >= 3 ? fmt::format("×{:.1f}", ratio) : fmt::format("{:+.1f}%", 100 * (ratio - 1));
}

void print_side(Terminal& out, std::string_view name, const Query& query) {
  const size_t processes = query.processes().size();
  const std::string command = processes == 0 ? "" : command_line(query.process(query.processes()[0]));
  out.line({{name, Style::faint},
            "  ",
            {abridge(command, kLongestCommand), Style::strong},
            {query.profile().snapshot ? "  snapshot" : "", Style::faint},
            {processes == 1 ? "" : fmt::format("  {} processes, added up", format_count(processes)), Style::faint}});
  for (const std::string& note : caveats(query.profile())) out.line({"     ", {"Note: " + note, Style::notice}});
}

PeakRss highest_rss(const Query& query) {
  Overview all;
  for (const uint32_t process : query.processes()) all.add(query.process(process), {});
  return all.highest_rss;
}

void print_totals(Terminal& out, const Diff& diff) {
  const Change& totals = diff.totals();
  std::vector<Line> rows{captions({"", "old", "new", "change"})};
  for (const Measure& by : {kPeak, kUnfreed, kLeaked, kCount, kBytes, kTemporary, kMapped, kCalls}) {
    const bool is_absent = by.member == nullptr && totals.before[by] == 0 && totals.after[by] == 0;
    if (is_absent || (by == kLeaked && !diff.knows(by))) continue;
    if (by == kTemporary && !diff.knows_temporary()) {
      const auto side = [&](const Query& query, const Amounts& amounts) {
        return saw_every_block(query.profile()) ? Span(by.format(amounts[by])) : Span("unknown", Style::faint);
      };
      rows.push_back({by.title, side(diff.old_query(), totals.before), side(diff.new_query(), totals.after)});
      continue;
    }
    rows.push_back({by.title,
                    by.format(totals.before[by]),
                    by.format(totals.after[by]),
                    signed_change(totals, by),
                    {relative_change(totals, by), Style::faint}});
  }
  rows.push_back({"Peak RSS", highest_rss(diff.old_query()).format(), highest_rss(diff.new_query()).format()});
  out.line();
  out.table("<>>>>", rows);
}

std::vector<SiteChange> largest_changes(const Diff& diff, size_t limit, const Measure& by) {
  std::vector<SiteChange> listed;
  for (const SiteChange* change : top(diff.changed_sites(), limit, [&](const auto& site) { return site.rank(by); })) {
    if (change->size(by) > 0) listed.push_back(*change);
  }
  for (const Query* query : {&diff.old_query(), &diff.new_query()}) {
    std::vector<Site*> sites;
    for (SiteChange& change : listed) {
      if (change.query == query) sites.push_back(&change.site);
    }
    query->attribute(sites, by);
  }
  return listed;
}

void print_changes(Terminal& out, const Diff& diff, const Listing& listing, const Measure& by, SiteNumbers& shown) {
  const auto& sites = diff.changed_sites();
  auto left = static_cast<size_t>(std::ranges::count_if(sites, [&](const Change& site) { return site.size(by) > 0; }));
  if (left == 0) return;
  out.heading(by.title, format_count(left, "site") + " changed");
  for (const SiteChange& change : largest_changes(diff, listing.text_limit(), by)) {
    const SitePrinter printer(*change.query, out, listing.full);
    Headline headline{signed_change(change, by),
                      change.before == Amounts{}  ? "new"
                      : change.after == Amounts{} ? "gone"
                                                  : "",
                      fmt::format("{} → {}", by.format(change.before[by]), by.format(change.after[by]))};
    if (by.member != nullptr && by != kCount) {
      headline.details += fmt::format(", {} → {}", format_count(change.before.heap.count),
                                      format_count(change.after.heap.count, "allocation"));
    }
    printer.print_once(change.site, headline, shown);
    --left;
  }
  if (left == 0) return;
  out.line();
  SitePrinter(diff.new_query(), out, listing.full).print_note("and " + format_count(left, "more site"));
}

void print_holder_changes(Terminal& out, const Diff& diff, const Listing& listing) {
  const std::optional<HolderStep> holders = holder_changes(diff.old_query(), diff.new_query());
  if (holders) {
    out.heading("Holders", fmt::format("{} → {}", format_size(holders->before.bytes), format_size(holders->now.bytes)));
    print_holder_tree(out, *holders, listing, HolderFigures::changes);
  } else if (listing.by_holders) {
    out.line();
    out.line({"Holders are not known in both profiles. `tracelens snapshot PID --holders` finds them."});
  }
}

}  // namespace

void write_text_diff(const Diff& diff, const Listing& listing, const Sink& sink) {
  Terminal out(sink, listing.colour);
  print_side(out, "old", diff.old_query());
  print_side(out, "new", diff.new_query());
  print_totals(out, diff);
  if (!listing.by) print_holder_changes(out, diff, listing);
  if (listing.by_holders) return;

  std::vector<Measure> measures{kLeaked, kUnfreed, kMapped};
  if (diff.natural_measure() == kPeak) measures = {kLeaked, kPeak, kUnfreed, kMapped, kCount};
  if (listing.by) measures = {*listing.by};
  SiteNumbers shown;
  for (const Measure& by : measures) print_changes(out, diff, listing, by, shown);
  for (const Measure& by : {kCount, kBytes, kTemporary, kCalls}) {
    if (shown.empty() && !listing.by) print_changes(out, diff, listing, by, shown);
  }
  if (!shown.empty()) return;
  out.line();
  if (listing.by && listing.by->is_leak() && !diff.knows(*listing.by))
    return out.line({"Leaks are not known in both profiles."});
  if (listing.by == kTemporary && !diff.knows_temporary())
    return out.line({"Temporary allocations are not known in both profiles."});
  out.line({"No site changed."});
}

}  // namespace tracelens::viewer
