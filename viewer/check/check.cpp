#include "viewer/check/check.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"
#include "viewer/check/suppressions.h"
#include "viewer/query/caveats.h"
#include "viewer/query/names.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kMostProcesses = 10;

// The processes that the limits apply to.
std::vector<uint32_t> checkable_processes(const Query& query, const std::vector<Limit>& limits) {
  const Profile& profile = query.profile();
  const auto refuse = [](std::string why, std::string_view advice) {
    if (why.ends_with('.')) why.pop_back();
    return UserError(fmt::format("cannot check: {}. {}", why, advice));
  };
  const std::string warning = profile.notices.empty() ? "" : ": " + profile.notices[0].text;
  if (is_incomplete(profile)) {
    throw refuse("the profile is incomplete" + warning, "Wait for every process to end, or record it again.");
  }
  if (profile.lost_events > 0) throw refuse("events were lost" + warning, "Record it again.");
  const bool needs_leaks = std::ranges::find(limits, kLeaked, &Limit::measure) != limits.end();
  std::vector<uint32_t> processes;
  for (const uint32_t position : query.processes()) {
    const Process& process = query.process(position);
    if (process.ending == profile::Ending::exec) continue;
    if (!process.untraced.empty()) {
      throw refuse(fmt::format("{} was not traced: {}", process_label(process), process.untraced),
                   "Name the program to check with --program.");
    }
    if (needs_leaks && !process.leaks) {
      throw refuse(fmt::format("the leaks of {} are unknown{}{}", process_label(process),
                               process.leaks_unknown.empty() ? "" : ": ", process.leaks_unknown),
                   "Set only other limits, or name the program to check with --program.");
    }
    processes.push_back(position);
  }
  if (processes.empty()) throw refuse("the profile has no such process that did not end in exec", "Record it again.");
  return processes;
}

// Exact, since a figure just over its limit rounds to the same.
std::string exactly(const Measure& measure, uint64_t amount) {
  if (!measure.is_size || amount < 1024) return measure.format(amount);
  return fmt::format("{} ({} bytes)", format_size(amount), format_count(amount));
}

std::string_view noun(const Measure& measure) { return measure == kCount ? "allocations" : measure.name; }

void print_sites(const Query& query, uint32_t process, const Measure& by, const Listing& listing, Terminal& out) {
  const SitePrinter printer(query, out, listing.full);
  auto sites = query.heap_sites({&process, 1});
  std::erase_if(sites, [&](const HeapSite& site) { return site.*by.member == 0; });
  const uint64_t total = query.totals(process).*by.member;
  const auto ranked = top(sites, listing.top.value_or(10), [&](const HeapSite& site) { return site.rank(by); });
  for (const HeapSite* site : ranked) {
    const uint64_t amount = site->*by.member;
    printer.print(*site, {{by.format(amount), Style::strong}, percent(amount, total), describe_heap(*site, by)});
  }
  out.line();
  if (ranked.size() == sites.size()) return;
  printer.print_note("and " + format_count(sites.size() - ranked.size(), "more site"));
  out.line();
}

bool check_limit(const Query& query, const std::vector<uint32_t>& processes, const Limit& limit, const Listing& listing,
                 Terminal& out) {
  const Measure& by = limit.measure;
  std::vector<std::pair<uint64_t, uint32_t>> amounts;
  amounts.reserve(processes.size());
  for (const uint32_t process : processes) amounts.emplace_back(query.totals(process).*by.member, process);
  std::ranges::stable_sort(amounts, std::greater(), [](const auto& entry) { return entry.first; });
  const uint64_t highest = amounts[0].first;
  std::erase_if(amounts, [&](const auto& entry) { return entry.first <= limit.most; });
  if (amounts.empty()) {
    out.line({{"ok  ", Style::good},
              fmt::format("  {}: {}, within the limit of {}", noun(by), by.format(highest), by.format(limit.most)),
              processes.size() > 1 ? fmt::format(" (the most of {} processes)", format_count(processes.size())) : ""});
    return true;
  }
  const size_t shown = listing.top == size_t{0} ? amounts.size() : std::min(amounts.size(), kMostProcesses);
  for (const auto& [amount, process] : std::span(amounts).first(shown)) {
    out.line({{"FAIL", Style::bad},
              fmt::format("  {}: {} in {}, over the limit of {}", noun(by), exactly(by, amount),
                          process_label(query.process(process)), exactly(by, limit.most))});
    print_sites(query, process, by, listing, out);
  }
  if (shown < amounts.size()) {
    out.line({{"FAIL", Style::bad}, fmt::format("  {}: {} more over the limit", noun(by), amounts.size() - shown)});
  }
  return false;
}

}  // namespace

Heap suppress_leaks(Profile& profile, const Narrowing& narrowing, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return {};
  std::vector<bool> strings;
  for (const std::string& text : profile.strings) {
    strings.push_back(std::ranges::any_of(patterns, [&](auto& pattern) { return suppression_matches(pattern, text); }));
  }
  const std::vector<bool> stacks = stacks_with(profile, [&](const Frame& frame) {
    return strings[index(frame.function)] || strings[index(frame.file)] || strings[index(frame.module)];
  });
  Heap suppressed;
  const Selection selection(profile, narrowing);
  for (const uint32_t position : selection.processes()) {
    Process& process = profile.processes[position];
    if (!process.leaks) continue;
    std::erase_if(*process.leaks, [&](const profile::Leak& leak) {
      const profile::SiteKey key = process.heap_sites.key(leak.site);
      if (!stacks[index(key.stack)] && !strings[index(key.function)]) return false;
      suppressed += Heap{.leaked_blocks = leak.blocks, .leaked_bytes = leak.bytes};
      return true;
    });
  }
  return suppressed;
}

bool check(const Query& query, const std::vector<Limit>& limits, const Heap& suppressed, const Listing& listing,
           const Sink& sink) {
  const std::vector<uint32_t> processes = checkable_processes(query, limits);
  Terminal out(sink, listing.colour);
  for (const std::string& note : caveats(query.profile())) out.line({{"Note: " + note, Style::notice}});
  if (suppressed.leaked_blocks > 0) {
    out.line({{fmt::format("Suppressed {} in {}.", format_size(suppressed.leaked_bytes),
                           format_count(suppressed.leaked_blocks, "block")),
               Style::faint}});
  }
  bool passed = true;
  for (const Limit& limit : limits) passed &= check_limit(query, processes, limit, listing, out);
  return passed;
}

}  // namespace tracelens::viewer
