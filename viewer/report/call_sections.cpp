#include <fmt/format.h>

#include <unordered_map>

#include "base/units.h"
#include "viewer/query/names.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kMostDescriptors = 3;
constexpr size_t kMostFunctions = 12;

// The C library that a stack started in, which is where the interposed functions go on to. `known` spares the stacks of
// a recursion a walk each.
std::string_view c_library(const Profile& profile, StackId stack,
                           std::unordered_map<StackId, std::string_view>& known) {
  std::vector<StackId> passed;
  for (; stack != StackId::empty && !known.contains(stack); stack = profile[stack].parent) {
    const std::string_view module = base_name(profile[physical_frame(profile, stack).module]);
    if (module.starts_with("libc.") || module.starts_with("ld-musl")) {
      known[stack] = module;
      break;
    }
    passed.push_back(stack);
  }
  const std::string_view library = known[stack];
  for (const StackId each : passed) known[each] = library;
  return library;
}

std::string describe_errors(const CallFigures& calls) {
  std::string text;
  for (const auto& [name, count] : calls.errors) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_count(count), name);
  }
  return text;
}

std::string describe_calls(const CallFigures& calls) {
  if (!calls.knows_outcome()) return "time and result unknown";
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : ", ") + part; };
  if (calls.total_ns > 0) add(format_duration(calls.total_ns));
  if (calls.total_ns > 0 && calls.count > 1) add("longest " + format_duration(calls.longest_ns));
  if (calls.bytes > 0) add(format_size(calls.bytes) + " moved");
  if (!calls.errors.empty()) add("failed: " + describe_errors(calls));
  return text;
}

void print_call_table(const ReportContext& report, const std::vector<CallSite>& sites) {
  std::map<std::string_view, CallFigures> by_function;
  CallFigures all;
  for (const CallSite& site : sites) {
    by_function[report.query.profile()[site.function]] += site;
    all += site;
  }
  const std::vector<std::pair<std::string_view, CallFigures>> functions(by_function.begin(), by_function.end());
  const bool has_remarks = !all.errors.empty() || !std::ranges::all_of(sites, &CallSite::knows_outcome);
  const auto unless_zero = [](uint64_t amount, auto format) { return amount > 0 ? format(amount) : ""; };
  std::vector<Line> rows{captions({"", "calls", all.total_ns > 0 ? "time" : "", all.longest_ns > 0 ? "longest" : "",
                                   all.bytes > 0 ? "moved" : "", has_remarks ? "failures" : ""})};
  const size_t limit = report.listing.by || report.listing.text_limit() == 0 ? 0 : kMostFunctions;
  for (const auto* entry : top(functions, limit, [](const auto& entry) { return entry.second.count; })) {
    const CallFigures& calls = entry->second;
    rows.push_back(
        {entry->first, format_count(calls.count), unless_zero(calls.total_ns, format_duration),
         unless_zero(calls.longest_ns, format_duration), unless_zero(calls.bytes, format_size),
         calls.knows_outcome() ? Span(describe_errors(calls), Style::notice) : Span("unknown", Style::faint)});
  }
  report.out.table("<>>>><", rows);
  if (rows.size() > functions.size()) return;
  report.out.line({{fmt::format("  and {} more, with --by calls", functions.size() - limit), Style::faint}});
}

}  // namespace

void print_calls(const ReportContext& report) {
  const auto sites = report.query.call_sites(report.query.processes());
  if (sites.empty()) {
    if (report.listing.by) report.out.heading("Calls", "none; 'tracelens run --calls all' traces more functions");
    return;
  }
  report.out.heading("Calls", "from " + format_count(sites.size(), "site"));
  print_call_table(report, sites);
  // The runtime's own calls would push the application's few off the list.
  std::map<uint32_t, bool> is_dotnet;
  for (const CallSite& site : sites) {
    const auto [known, is_new] = is_dotnet.try_emplace(site.process);
    if (is_new) known->second = report.owners.is_dotnet(report.query.process(site.process));
  }
  const auto rank = [&](const CallSite& site) {
    const bool is_runtime = is_dotnet[site.process] && report.owners[site.stack] == Owner::runtime;
    return std::tuple(!is_runtime, site.count, site.total_ns);
  };
  std::unordered_map<StackId, std::string_view> libraries;
  print_top(report, sites, rank, [&](const CallSite& site) {
    report.printer.print_chain(site, {{format_count(site.count, "call"), Style::strong}, "", describe_calls(site)},
                               c_library(report.query.profile(), site.stack, libraries));
  });
}

void print_descriptors(const ReportContext& report) {
  const auto sites = report.query.open_descriptors(report.query.processes());
  if (sites.empty()) return;
  report.out.heading("Descriptors left open");
  const auto count = [](const DescriptorSite& site) { return site.descriptors.size(); };
  print_top(report, sites, count, [&](const DescriptorSite& site) {
    const size_t shown = report.listing.full ? count(site) : std::min(count(site), kMostDescriptors);
    report.printer.print(site, {{format_count(count(site)) + " open", Style::strong}});
    for (const profile::OpenDescriptor* open : std::span(site.descriptors).first(shown)) {
      report.printer.print_note(fmt::format("fd {} {}", open->descriptor, report.query.profile()[open->target]));
    }
    if (shown < count(site)) report.printer.print_note("…");
  });
}

}  // namespace tracelens::viewer
