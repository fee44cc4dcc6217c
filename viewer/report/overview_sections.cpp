#include <fmt/format.h>

#include <array>

#include "base/units.h"
#include "collector/profile/retention.h"
#include "viewer/query/caveats.h"
#include "viewer/query/leaks.h"
#include "viewer/query/names.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kLongestHeader = 100;
constexpr uint64_t kBarWidth = 24;
constexpr std::array kOwnerTitles{"The application's code", "Native libraries (P/Invoke)",
                                  "The runtime (JIT, type loader, GC)", "Methods with no name"};

std::string bar(uint64_t part, uint64_t whole) {
  std::string cells;
  const auto count = static_cast<size_t>((__uint128_t{std::min(part, whole)} * kBarWidth + whole / 2) / (whole | 1));
  for (size_t i = 0; i < count; ++i) cells += "■";
  return cells;
}

std::string describe_leaks(const Overview& all) {
  const Heap& heap = all.heap;
  const std::string_view coverage = leak_coverage(all.is_partly_recorded, all.has_hidden_heap);
  if (all.unscanned > 0) {
    return fmt::format("in {}{}; unknown in {}: {}", format_count(all.scanned, "process", "processes"), coverage,
                       format_count(all.unscanned, "other"), all.leaks_unknown);
  }
  if (heap.leaked_blocks == 0) return fmt::format("all that is unfreed{} is still reachable", coverage);
  const std::string blocks = format_count(heap.leaked_blocks, "block");
  if (!all.tells_direct_leaks || heap.direct_blocks == heap.leaked_blocks) {
    return fmt::format("in {} that nothing points to{}{}", blocks, coverage.empty() ? "" : ",", coverage);
  }
  return fmt::format("in {}{}: {} directly, which hold the other {}", blocks, coverage, format_size(heap.direct_bytes),
                     format_size(heap.leaked_bytes - heap.direct_bytes));
}

Line leak_row(const Overview& all) {
  if (all.scanned == 0) return {"Leaked", {"unknown", Style::faint}, {all.leaks_unknown, Style::faint}};
  const bool is_whole = all.knows_leaks() && !all.is_partly_recorded && !all.has_hidden_heap;
  const Style clean = is_whole ? Style::good : Style::notice;
  return {"Leaked",
          {format_size(all.heap.leaked_bytes), all.heap.leaked_blocks > 0 ? Style::bad : clean},
          describe_leaks(all)};
}

Line rss_row(const Overview& all, size_t processes) {
  const PeakRss& rss = all.highest_rss;
  if (rss.bytes == 0) return {"Peak RSS", {rss.format(), Style::faint}};
  return {"Peak RSS", {rss.format(), Style::strong}, processes > 1 ? "the highest of any process" : ""};
}

Line heap_row(Span name, const Heap& heap, bool with_leaks) {
  return {std::move(name), format_size(heap.peak_bytes), format_size(heap.unfreed_bytes),
          with_leaks ? format_size(heap.leaked_bytes) : "", format_count(heap.count)};
}

Line heap_captions(bool with_leaks) {
  return captions({"", "at the peak", "unfreed", with_leaks ? "leaked" : "", "allocations"});
}

}  // namespace

std::string describe_ending(const Process& process) {
  switch (process.ending) {
    case profile::Ending::running:
      return "running";
    case profile::Ending::exited:
      return fmt::format("exit {}", process.status);
    case profile::Ending::killed:
      return fmt::format("killed by signal {}", process.status);
    case profile::Ending::exec:
      return "exec";
    case profile::Ending::unknown:
      break;
  }
  return "ended";
}

void print_header(const ReportContext& report) {
  const Profile& profile = report.query.profile();
  if (report.query.processes().empty()) {
    report.out.line({"The profile has no process."});
  } else {
    const Process& first = report.query.process(report.query.processes()[0]);
    // A program that execs is still the same process to its user.
    const Process* last = &first;
    for (const uint32_t position : report.query.processes()) {
      const Process& next = report.query.process(position);
      if (last->ending == profile::Ending::exec && next.pid == first.pid) last = &next;
    }
    const std::string command = command_line(first);
    report.out.line({{report.listing.full ? command : abridge(command, kLongestHeader), Style::strong}});
    report.out.line({{fmt::format("{}pid {}{}{}, {}, {} {} {}", profile.snapshot ? "snapshot of " : "", first.pid,
                                  profile.host.empty() ? "" : " on ", profile.host,
                                  profile.snapshot ? "taken " + format_date(end_unix_ms(profile))
                                                   : format_date(profile.start_unix_ms),
                                  describe_ending(*last), last->ending == profile::Ending::running ? "for" : "after",
                                  format_duration(last->end_ns - std::min(first.start_ns, last->end_ns))),
                      Style::faint}});
  }
  const std::vector<std::string> notes = caveats(profile);
  if (!notes.empty()) report.out.line();
  for (const std::string& note : notes) report.out.line({{"Note: " + note, Style::notice}});
}

void print_totals(const ReportContext& report) {
  const Overview& all = report.overview;
  const size_t processes = report.query.processes().size();
  if (all.traced == 0) {
    if (all.highest_rss.bytes == 0) return;
    report.out.heading("Totals");
    return report.out.table("<><", {rss_row(all, processes)});
  }
  const Process& largest = report.query.process(report.largest);
  const std::string& thread = report.query.selection().narrowing().thread;
  std::string scope = thread.empty() ? "" : fmt::format("of thread {} ", thread);
  if (processes > 1) scope += fmt::format("{} {} processes", thread.empty() ? "of" : "in", format_count(processes));
  report.out.heading(report.query.profile().sample_bytes > 0 ? "Estimated totals" : "Totals", scope);

  const auto figure = [](const std::string& text) { return Span(text, Style::strong); };
  const bool is_exact = saw_every_block(report.query.profile());
  const std::string temporary = is_exact ? fmt::format("{} temporary ({})", format_count(all.heap.temporary),
                                                       percent(all.heap.temporary, all.heap.count))
                                         : "temporary ones unknown";
  std::vector<Line> rows{
      {"Peak heap", figure(format_size(all.highest_peak)),
       fmt::format(
           "after {}{}",
           format_duration(largest.peak_ns -
                           std::min(largest.peak_ns, report.query.process(report.query.processes()[0]).start_ns)),
           processes > 1 ? ", in " + process_label(largest) : "")},
      rss_row(all, processes),
      {"Allocations", figure(format_count(all.heap.count)),
       fmt::format("{} in all; {}", format_size(all.heap.bytes), temporary)},
      {"Unfreed", figure(format_size(all.heap.unfreed_bytes)), "in " + format_count(all.heap.unfreed_blocks, "block")},
      leak_row(all)};
  Heap of_runtime;
  if (thread.empty()) {
    for (const uint32_t process : report.query.processes())
      of_runtime += runtime_leaks(report.query.process(process), report.owners);
  }
  if (of_runtime.leaked_blocks > 0)
    rows.push_back({"", format_size(of_runtime.leaked_bytes), "of it by " + report.owners.runtime_name() + " itself"});
  uint64_t bad_frees = 0;
  for (const uint32_t process : report.query.processes()) bad_frees += report.query.unmatched_frees(process);
  if (bad_frees > 0) rows.push_back({"Bad frees", {format_count(bad_frees), Style::bad}});
  if (bad_frees == 0 && !is_exact)
    rows.push_back({"Bad frees", {"unknown", Style::faint}, {"allocations were sampled", Style::faint}});
  uint64_t gc_bytes = 0;
  for (const profile::TimePoint& point : largest.timeline) gc_bytes = std::max(gc_bytes, point.gc_bytes);
  if (gc_bytes > 0) rows.push_back({"GC heap", figure(format_size(gc_bytes)), "at its largest; not counted above"});
  report.out.table("<><", rows);
}

void print_threads(const ReportContext& report) {
  const Process& process = report.query.process(report.largest);
  if (process.threads.size() < 2) return;
  const std::vector<Heap> threads = report.query.thread_totals(report.largest);
  const auto active = static_cast<size_t>(std::ranges::count_if(threads, &Heap::count));
  if (active < 2) return;
  std::vector<Line> rows{heap_captions(process.leaks.has_value())};
  const auto rank = [](const Heap& heap) { return std::pair(heap.peak_bytes, heap.count); };
  for (const Heap* heap : top(threads, report.listing.text_limit(), rank)) {
    if (heap->count == 0) continue;
    const profile::Thread& thread = process.threads[static_cast<size_t>(heap - threads.data())];
    const std::string name = thread.tid == 0 ? "later threads" : fmt::format("{} {}", thread.tid, thread.name);
    rows.push_back(heap_row(name, *heap, process.leaks.has_value()));
  }
  if (rows.size() <= active) rows.push_back({{fmt::format("and {} more", active + 1 - rows.size()), Style::faint}});
  report.out.heading("Threads", report.about_largest());
  report.out.table("<>>>>", rows);
}

void print_resident_memory(const ReportContext& report) {
  const auto& rss = report.query.process(report.largest).rss;
  if (!rss || rss->total_bytes == 0 || !report.query.selection().narrowing().thread.empty()) return;
  const auto row = [&](const std::string& name, uint64_t bytes) {
    return Line{name,
                format_size(bytes),
                {percent(bytes, rss->total_bytes), Style::faint},
                {bar(bytes, rss->total_bytes), Style::faint}};
  };
  report.out.heading("Resident memory",
                     fmt::format("{} at the {} {}", format_size(rss->total_bytes),
                                 report.query.profile().snapshot ? "snapshot" : "end", report.about_largest()));
  std::vector<Line> rows;
  for (const RssPart& part : kRssParts) {
    rows.push_back(row(part.title, (*rss).*part.member));
    if (part.member != &profile::RssSplit::anonymous_bytes || !rss->jit_code_bytes) continue;
    for (const RuntimeRssPart& inner : kRuntimeRssParts) {
      if (const std::optional<uint64_t> bytes = (*rss).*inner.member)
        rows.push_back(row(fmt::format("  {}", inner.title), *bytes));
    }
    if (const auto& stacks = report.query.process(report.largest).thread_stacks) {
      uint64_t bytes = 0;
      for (const profile::ThreadStacks& each : *stacks) bytes += each.resident_bytes;
      rows.push_back(row("  Thread stacks", bytes));
    }
  }
  report.out.table("<>><", rows);
  const std::string diagnosis = profile::diagnose_resident_memory(report.query.process(report.largest)).text;
  if (!diagnosis.empty()) report.out.line({"  ", {diagnosis, Style::notice}});
}

void print_owners(const ReportContext& report) {
  const Process& process = report.query.process(report.largest);
  if (!report.owners.is_dotnet(process)) return;
  const auto shares = report.query.owner_totals(report.largest, report.owners);
  const bool scanned = process.leaks.has_value();
  report.out.heading("Native memory by owner", report.about_largest());
  std::vector<Line> rows{heap_captions(scanned)};
  for (size_t i = 0; i < shares.size(); ++i) {
    if (Owner(i) != Owner::unknown || shares.at(i).count > 0)
      rows.push_back(heap_row(kOwnerTitles.at(i), shares.at(i), scanned));
  }
  report.out.table("<>>>>", rows);
}

}  // namespace tracelens::viewer
