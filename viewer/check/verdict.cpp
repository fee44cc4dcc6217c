#include "viewer/check/verdict.h"

#include <fmt/format.h>

#include <csignal>

#include "base/units.h"
#include "viewer/query/caveats.h"
#include "viewer/query/names.h"
#include "viewer/report/terminal.h"

namespace tracelens::viewer {
namespace {

using profile::Ending;

constexpr const char* kChooseProgram = "Name the program to check with --program.";

uint64_t amount_of(const Query& query, uint32_t position, const Measure& measure) {
  if (measure == kRss) return peak_rss(query.process(position)).bytes;
  if (measure == kBadFrees) return query.unmatched_frees(position);
  return query.totals(position).*measure.member;
}

// Lost events may include frees, which raises the peak, and allocations, whose frees then look bad.
bool may_be_too_high(const Profile& profile, const Measure& measure) {
  return profile.lost_events > 0 && (measure == kPeak || measure == kBadFrees);
}

// Why the process's true figure may be above the one that was recorded.
std::optional<Doubt> find_doubt(const Profile& profile, const Process& process, const Measure& measure) {
  const std::string name = name_with_arguments(process);
  if (measure == kRss) {
    if (process.peak_rss_bytes) return std::nullopt;
    return Doubt{"no_rss", fmt::format("the peak RSS of {} was not recorded", name), kChooseProgram};
  }
  if (!process.untraced.empty()) {
    return Doubt{profile::unscanned::kUntraced, fmt::format("{} was not traced: {}", name, process.untraced),
                 kChooseProgram};
  }
  if (!process.hidden_heaps.empty()) {
    return Doubt{profile::notice::kHiddenHeap,
                 fmt::format("the figures of {} miss a heap: {}", name, process.hidden_heaps[0].text),
                 "Until then only --max-rss can be checked."};
  }
  if (measure == kLeaked && !process.leaks) {
    const std::string why = process.ending == Ending::killed ? fmt::format("it was killed by signal {}", process.status)
                                                             : process.leaks_unknown;
    return Doubt{process.leaks_unknown_code,
                 fmt::format("the leaks of {} are unknown{}{}", name, why.empty() ? "" : ": ", why),
                 "Set only other limits, or name the program to check with --program."};
  }
  if (measure == kLeaked && process.maybe_leaked_bytes != 0) {
    return Doubt{profile::notice::kMaybeLeaked, name + " " + why_maybe_leaked(process), cure_for_maybe_leaked(process)};
  }
  if (measure == kBadFrees && !saw_every_block(profile)) {
    return Doubt{profile::unscanned::kSampled, "a sampled profile does not show bad frees",
                 "Record it without --sample."};
  }
  return std::nullopt;
}

// As the child of a death test does. Its parent decides whether that is a failure.
bool is_killed_descendant(const Profile& profile, const Process& process) {
  return process.ending == Ending::killed && process.pid != profile.processes.front().pid;
}

// `dotnet test` kills a test host that is slow to exit. That is no death test, and the host is what was to be checked.
bool is_killed_dotnet_host(const Process& process, const Owners& owners) {
  return process.ending == Ending::killed && process.status == SIGKILL && owners.is_dotnet(process);
}

Finding judge_limit(const Query& query, const Owners& owners, uint32_t position, const Limit& limit) {
  const Profile& profile = query.profile();
  const Process& process = query.process(position);
  Finding finding{limit, Result::pass, amount_of(query, position, limit.measure),
                  find_doubt(profile, process, limit.measure)};
  // A block of no bytes takes memory too.
  const bool breaks_zero = limit.measure == kLeaked && limit.most == 0 && query.totals(position).leaked_blocks > 0;
  const bool is_over = finding.amount > limit.most || breaks_zero;
  if (is_over && may_be_too_high(profile, limit.measure)) {
    finding.result = Result::unknown;
    finding.doubt = {profile::notice::kLostEvents, "events were lost", "Record it again."};
  } else if (is_over) {
    finding.result = Result::fail;
  } else if (finding.doubt && limit.measure == kLeaked && is_killed_dotnet_host(process, owners)) {
    finding.result = Result::unknown;
    finding.doubt->advice = "Let it exit. Under 'dotnet test', set VSTEST_TESTHOST_SHUTDOWN_TIMEOUT=60000.";
  } else if (finding.doubt && !limit.is_implied) {
    // Dying explains why there was no scan and no last reading of RSS, but not why the heap was not seen.
    const bool is_excused = limit.measure == kLeaked || limit.measure == kRss;
    finding.result = is_excused && is_killed_descendant(profile, process) ? Result::skipped : Result::unknown;
  }
  return finding;
}

ProcessVerdict judge_process(const Query& query, const Owners& owners, uint32_t position,
                             const std::vector<Limit>& limits) {
  ProcessVerdict verdict{position};
  const bool has_execed = query.process(position).ending == Ending::exec;
  for (const Limit& limit : limits) {
    const Finding finding = judge_limit(query, owners, position, limit);
    // The heap went with the exec, but a bad free before it remains a fault.
    if (has_execed && (limit.measure != kBadFrees || finding.result != Result::fail)) continue;
    verdict.findings.push_back(finding);
    verdict.result = std::max(verdict.result, finding.result);
  }
  return verdict;
}

}  // namespace

std::string Doubt::text() const { return fmt::format("{}{} {}", reason, reason.ends_with('.') ? "" : ".", advice); }

std::vector<Doubt> Verdict::doubts() const {
  std::vector<Doubt> all = gaps;
  for (const ProcessVerdict& process : processes) {
    const auto found = std::ranges::find(process.findings, Result::unknown, &Finding::result);
    if (found != process.findings.end() && found->doubt) all.push_back(*found->doubt);
  }
  return all;
}

Verdict judge(const Query& query, const std::vector<Limit>& limits, ExcusedLeaks excused) {
  const Profile& profile = query.profile();
  Verdict verdict{.limits = limits, .excused = std::move(excused)};
  const Owners owners(profile);
  size_t skipped = 0;
  for (const uint32_t position : query.processes()) {
    ProcessVerdict process = judge_process(query, owners, position, limits);
    if (process.findings.empty()) continue;
    if (process.result == Result::skipped) {
      ++skipped;
    } else {
      verdict.result = std::max(verdict.result, process.result);
    }
    verdict.processes.push_back(std::move(process));
  }
  if (profile.lost_events > 0) {
    verdict.gaps.push_back({profile::notice::kLostEvents,
                            format_count(profile.lost_events, "event was", "events were") + " lost",
                            "Record it again."});
  } else if (is_incomplete(profile)) {
    verdict.gaps.push_back({"incomplete", "the profile is incomplete: " + why_incomplete(profile),
                            "Wait for every process to end, or record it again."});
  } else if (verdict.processes.empty()) {
    verdict.gaps.push_back(
        {"no_process", "the profile has no such process that did not end in exec", "Record it again."});
  } else if (skipped == verdict.processes.size()) {
    verdict.gaps.push_back({profile::unscanned::kKilled, "every chosen process was killed by a signal",
                            "Let one of them exit, or set only other limits."});
  }
  if (!verdict.gaps.empty()) verdict.result = std::max(verdict.result, Result::unknown);
  return verdict;
}

std::string name_with_arguments(const Process& process) {
  constexpr size_t kLongestArguments = 300;
  const std::string command = abridge(command_line(process), kLongestArguments);
  return fmt::format("{} (pid {})", command.empty() ? "?" : command, process.pid);
}

}  // namespace tracelens::viewer
