#include <fmt/format.h>

#include "base/units.h"
#include "viewer/check/output.h"
#include "viewer/query/caveats.h"
#include "viewer/query/leaks.h"
#include "viewer/report/heap_list.h"
#include "viewer/report/holder_printer.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kUsualLength = 10;

// How many processes or rules to list.
size_t lines_shown(const Listing& listing, size_t available) {
  return listing.top == size_t{0} ? available : std::min(available, kUsualLength);
}

// Exact, since a figure just over its limit rounds to the same.
std::string exactly(const Measure& measure, uint64_t amount) {
  if (!measure.is_size || amount < 1024) return measure.format(amount);
  return fmt::format("{} ({} bytes)", format_size(amount), format_count(amount));
}

std::string_view noun(const Measure& measure) {
  if (measure == kCount) return "allocations";
  if (measure == kRss) return "peak RSS";
  return measure == kBadFrees ? "bad frees" : measure.name;
}

std::string describe_amount(const LeakAmount& leaks) {
  return fmt::format("{} in {}", format_size(leaks.bytes), format_count(leaks.blocks, "block"));
}

void print_excused(const ExcusedLeaks& excused, const Listing& listing, Terminal& out) {
  LeakAmount suppressed;
  std::vector<Line> matched;
  std::vector<const SuppressionUse*> unused;
  for (const SuppressionUse& use : excused.suppressions) {
    suppressed += use.leaks;
    if (use.leaks.blocks == 0) {
      unused.push_back(&use);
    } else {
      matched.push_back(
          {format_size(use.leaks.bytes), format_count(use.leaks.blocks, "block"), use.name, {use.place, Style::faint}});
    }
  }
  if (!matched.empty()) {
    out.line({{fmt::format("Suppressed {}:", describe_amount(suppressed)), Style::faint}});
    out.table(">><<", matched);
  }
  if (!unused.empty()) {
    std::vector<Line> rows;
    for (const SuppressionUse* use : std::span(unused).first(lines_shown(listing, unused.size()))) {
      rows.push_back({use->name, {use->place, Style::faint}});
    }
    if (rows.size() < unused.size())
      rows.push_back({fmt::format("and {} more; --top 0 shows all", unused.size() - rows.size())});
    out.line({{format_count(unused.size(), "suppression") + " matched nothing:", Style::faint}});
    out.table("<<", rows);
  }
  for (size_t owner = 0; owner < kOwnerKeys.size(); ++owner) {
    if (excused.by_owner.at(owner).blocks == 0) continue;
    out.line({{fmt::format("Not counted: {} leaked with the owner '{}'. --owner can include it.",
                           describe_amount(excused.by_owner.at(owner)), kOwnerKeys.at(owner)),
               Style::faint}});
  }
}

void print_limit(const Query& query, const Verdict& verdict, const Limit& limit, const Listing& listing,
                 Terminal& out) {
  const Measure& by = limit.measure;
  std::vector<std::pair<const Finding*, uint32_t>> failures;
  size_t passed = 0;
  uint64_t highest = 0;
  bool is_unknown = !verdict.gaps.empty();
  bool is_partly_recorded = false;
  for (const ProcessVerdict& process : verdict.processes) {
    for (const Finding& finding : process.findings) {
      if (finding.limit.measure != by) continue;
      if (finding.result == Result::fail) failures.emplace_back(&finding, process.process);
      is_unknown |= finding.result == Result::unknown;
      if (finding.result != Result::pass) continue;
      ++passed;
      highest = std::max(highest, finding.amount);
      is_partly_recorded |= by != kRss && query.process(process.process).is_partly_recorded;
    }
  }
  if (failures.empty() && !is_unknown && !limit.is_implied && passed > 0) {
    out.line({{"ok  ", Style::good},
              fmt::format("  {}: {}{}, within the limit of {}", noun(by), by.format(highest),
                          leak_coverage(is_partly_recorded, false), by.format(limit.most)),
              passed > 1 ? fmt::format(" (the most of {} processes)", format_count(passed)) : ""});
  }
  std::ranges::stable_sort(failures, std::greater(), [](const auto& failure) { return failure.first->amount; });
  const size_t shown = lines_shown(listing, failures.size());
  for (const auto& [finding, process] : std::span(failures).first(shown)) {
    out.line({{"FAIL", Style::bad}, "  ", describe_excess(query.process(process), *finding)});
    print_culprits(query, process, by, listing, out);
  }
  if (shown < failures.size()) {
    out.line({{"FAIL", Style::bad}, fmt::format("  {}: {} more over the limit", noun(by), failures.size() - shown)});
  }
}

void print_unchecked(const Query& query, const Verdict& verdict, const Listing& listing, Terminal& out) {
  const auto skipped = std::ranges::count(verdict.processes, Result::skipped, &ProcessVerdict::result);
  if (skipped > 0) {
    const Process& first =
        query.process(std::ranges::find(verdict.processes, Result::skipped, &ProcessVerdict::result)->process);
    out.line({{"skip", Style::notice},
              fmt::format("  {} killed by a signal{} {}, by signal {}", format_count(skipped, "descendant"),
                          skipped > 1 ? ", first" : ":", name_with_arguments(first), first.status)});
  }
  const std::vector<Doubt> doubts = verdict.doubts();
  const size_t shown = lines_shown(listing, doubts.size());
  for (const Doubt& doubt : std::span(doubts).first(shown)) out.line({{"?   ", Style::notice}, "  ", doubt.text()});
  if (shown < doubts.size())
    out.line({{"?   ", Style::notice}, fmt::format("  {} more with no verdict", doubts.size() - shown)});
}

}  // namespace

std::string describe_excess(const Process& process, const Finding& finding) {
  const Measure& by = finding.limit.measure;
  return fmt::format("{}: {}{} in {}, over the limit of {}", noun(by), finding.doubt ? "at least " : "",
                     exactly(by, finding.amount), name_with_arguments(process), exactly(by, finding.limit.most));
}

std::string why_no_verdict(const Verdict& verdict) {
  const std::vector<Doubt> doubts = verdict.doubts();
  const std::string more =
      doubts.size() > 1 ? fmt::format(" --json lists {}.", format_count(doubts.size() - 1, "more reason")) : "";
  return fmt::format("cannot check: {}{}", doubts.at(0).text(), more);
}

size_t culprit_limit(const Listing& listing) { return listing.top.value_or(kUsualLength); }

size_t culprits_shown(const Listing& listing, size_t available) {
  return culprit_limit(listing) == 0 ? available : std::min(available, culprit_limit(listing));
}

bool shows_holders(const Process& process, const Measure& limited) {
  return blamed_figure(limited) == kPeak && knows_holders(process);
}

void print_culprits(const Query& query, uint32_t process, const Measure& limited, const Listing& listing,
                    Terminal& out) {
  const SitePrinter printer(query, out, listing);
  const auto end_list = [&](size_t unlisted) {
    out.line();
    if (unlisted == 0) return;
    printer.print_note("and " + format_count(unlisted, "more site"));
    out.line();
  };
  const Query::Processes self(&process, 1);
  if (limited == kBadFrees) {
    const std::vector<BadFreeSite> sites = query.bad_frees(self);
    const size_t shown = culprits_shown(listing, sites.size());
    for (const BadFreeSite& site : std::span(sites).first(shown)) printer.print(site, bad_free_headline(site));
    return end_list(sites.size() - shown);
  }
  const Measure by = blamed_figure(limited);
  const uint64_t total = query.totals(process).*by.member;
  if (limited == kRss)
    out.line({{fmt::format("      The heap held {} at its peak.", format_size(total)), Style::faint}});
  HeapList list = list_heap(query, self, query.heap_groups(self), by, culprit_limit(listing));
  for (HeapEntry& entry : list.entries) {
    Headline headline = heap_headline(entry, by, query.process(process).tells_direct_leaks);
    headline.share = percent(entry.*by.member, total);
    printer.print(entry, headline);
  }
  end_list(list.unlisted);
  if (!shows_holders(query.process(process), limited)) return;
  const HolderStep holders = holder_tree(query.profile(), query.process(process));
  out.line({{fmt::format("      The holders of the {} that are live at the snapshot:", format_size(holders.now.bytes)),
             Style::faint}});
  print_holder_tree(out, holders, listing, HolderFigures::sizes);
  out.line();
}

void write_text_verdict(const Query& query, const Verdict& verdict, const Listing& listing, const Sink& sink) {
  Terminal out(sink, listing.colour);
  for (const std::string& note : caveats(query.profile())) out.line({{"Note: " + note, Style::notice}});
  print_excused(verdict.excused, listing, out);
  for (const Limit& limit : verdict.limits) print_limit(query, verdict, limit, listing, out);
  print_unchecked(query, verdict, listing, out);
}

}  // namespace tracelens::viewer
