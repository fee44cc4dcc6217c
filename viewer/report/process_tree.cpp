#include <fmt/format.h>

#include "base/units.h"
#include "viewer/query/names.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kFewestShown = 16;
constexpr size_t kDeepestIndent = 12;
constexpr size_t kLongestCommand = 48;

// A child that only forked in order to exec says nothing that its successor does not.
bool is_mere_fork(const Profile& profile, const Process& process, uint64_t highest_peak) {
  return process.ending == profile::Ending::exec && process.parent &&
         profile.processes[*process.parent].pid != process.pid && process.totals.peak_bytes <= highest_peak / 10;
}

// The largest processes and their ancestors.
std::vector<bool> choose(const ReportContext& report) {
  const Profile& profile = report.query.profile();
  const size_t limit = report.listing.text_limit();
  std::vector<bool> allowed(profile.processes.size());
  std::vector<uint32_t> candidates;
  for (const uint32_t position : report.query.processes()) {
    allowed[position] = limit == 0 || !is_mere_fork(profile, profile.processes[position], report.overview.highest_peak);
    if (allowed[position]) candidates.push_back(position);
  }
  std::vector<bool> chosen(profile.processes.size());
  const auto peak = [&](uint32_t position) { return profile.processes[position].totals.peak_bytes; };
  for (const uint32_t* position : top(candidates, limit == 0 ? 0 : std::max(limit, kFewestShown), peak)) {
    chosen[*position] = true;
  }
  for (size_t i = chosen.size(); i-- > 0;) {
    if (const auto parent = profile.processes[i].parent; chosen[i] && parent) chosen[*parent] = true;
    chosen[i] = chosen[i] && allowed[i];
  }
  return chosen;
}

// For each process its chosen children, and at the end the roots.
std::vector<std::vector<uint32_t>> arrange(const Profile& profile, const std::vector<bool>& chosen) {
  const auto roots = static_cast<uint32_t>(chosen.size());
  std::vector<std::vector<uint32_t>> children(roots + 1);
  std::vector<uint32_t> stand_in(roots);
  for (uint32_t i = 0; i < roots; ++i) {
    const auto parent = profile.processes[i].parent;
    const uint32_t above = parent ? stand_in[*parent] : roots;
    stand_in[i] = chosen[i] ? i : above;
    if (chosen[i]) children[above].push_back(i);
  }
  return children;
}

Line describe(const ReportContext& report, uint32_t position, const std::string& branch) {
  const Process& process = report.query.process(position);
  const Heap heap = report.query.totals(position);
  // The folder would take the room of the arguments.
  Process brief{.command = process.command};
  if (!brief.command.empty() && !report.listing.full) brief.command[0] = std::string(program_name(process));
  const std::string command = command_line(brief);
  const bool failed = process.status != 0 && process.ending != profile::Ending::exec;
  Line row{std::to_string(process.pid),
           branch + (report.listing.full ? command : abridge(command, kLongestCommand)),
           {describe_ending(process), failed ? Style::notice : Style::faint}};
  if (!process.untraced.empty() && heap.count == 0) {
    row.emplace_back("not traced", Style::notice);
    return row;
  }
  row.insert(row.end(), {format_size(heap.peak_bytes), format_count(heap.count), format_size(heap.unfreed_bytes)});
  if (process.leaks)
    row.emplace_back(format_size(heap.leaked_bytes), heap.leaked_blocks > 0 ? Style::bad : Style::plain);
  return row;
}

}  // namespace

void print_process_tree(const ReportContext& report) {
  const size_t processes = report.query.processes().size();
  if (processes < 2) return;
  const auto children = arrange(report.query.profile(), choose(report));

  struct Pending {
    uint32_t process;
    size_t depth;
    std::string trunk;
    bool is_last;
  };
  std::vector<Pending> pending;
  const auto push = [&](const std::vector<uint32_t>& siblings, size_t depth, const std::string& trunk) {
    for (size_t i = siblings.size(); i-- > 0;) pending.push_back({siblings[i], depth, trunk, i + 1 == siblings.size()});
  };
  std::vector<Line> rows{captions(
      {"pid", "command", "end", "peak", "allocations", "unfreed", report.overview.scanned > 0 ? "leaked" : ""})};
  for (push(children.back(), 0, ""); !pending.empty();) {
    const auto [process, depth, trunk, is_last] = pending.back();
    pending.pop_back();
    rows.push_back(describe(report, process, depth == 0 ? "" : trunk + (is_last ? "└ " : "├ ")));
    push(children[process], depth + 1, depth == 0 || depth > kDeepestIndent ? trunk : trunk + (is_last ? "  " : "│ "));
  }
  const size_t shown = rows.size() - 1;
  report.out.heading("Processes", shown == processes
                                      ? ""
                                      : fmt::format("{} of {}; --top 0 shows all", shown, format_count(processes)));
  report.out.table("><<>>>>", rows);
}

}  // namespace tracelens::viewer
