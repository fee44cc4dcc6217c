#include <fmt/format.h>

#include "base/units.h"
#include "viewer/query/caveats.h"
#include "viewer/report/heap_list.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {
namespace {

constexpr std::array kOwnerNotes{"the application's", "a native library's", "the runtime's", "owner unknown"};
constexpr uint64_t kFewestCalls = 1000;  // Of realloc, for small steps to be worth a section.

void print_entries(const ReportContext& report, HeapList& list, const Measure& by, SiteNumbers& shown) {
  std::vector<Site*> named(list.entries.size());
  std::ranges::transform(list.entries, named.begin(), [](HeapEntry& entry) { return &entry; });
  report.query.attribute(named, by);
  std::map<uint32_t, uint64_t> peaks;  // By process.
  for (HeapEntry& entry : list.entries) {
    const auto [peak, is_new] = peaks.try_emplace(entry.process);
    if (is_new) peak->second = report.query.totals(entry.process).peak_bytes;
    Headline headline = heap_headline(entry, by, report.overview.tells_direct_leaks);
    headline.share = percent(entry.*by.member, by == kPeak ? peak->second : report.overview.heap.*by.member);
    if (const auto owner = report.owner_of(entry)) {
      headline.details += fmt::format("; {}", kOwnerNotes.at(static_cast<size_t>(*owner)));
    }
    report.printer.print_once(entry, headline, shown);
  }
  if (list.unlisted == 0) return;
  // The peaks of several processes do not add up.
  const bool has_sum = by != kPeak || report.overview.traced <= 1;
  report.out.line();
  report.printer.print_note(fmt::format("and {}{}", has_sum ? by.format(list.unlisted_amount) + " in " : "",
                                        format_count(list.unlisted, "more site")));
}

}  // namespace

void print_heap_sites(const ReportContext& report, const std::vector<HeapSite>& sites, const Measure& by,
                      SiteNumbers& shown) {
  HeapList list = list_heap(report.query, report.query.processes(), sites, by, report.listing.text_limit());
  const std::string gap = by.is_leak() ? report.overview.leak_gap() : "";
  if (list.entries.empty()) {
    const bool unknown =
        !report.overview.has_figure(by) || (by == kTemporary && !saw_every_block(report.query.profile()));
    if (report.listing.by)
      report.out.heading(by.title, unknown ? "unknown" : gap.empty() ? "none" : "none found, but " + gap);
    return;
  }
  const std::string& pattern = report.query.selection().narrowing().match;
  const bool highest_only = by == kPeak && report.overview.traced > 1;
  report.out.heading(by.title, fmt::format("{}{}{}{}{}", format_count(list.entries.size() + list.unlisted, "site"),
                                           pattern.empty() ? "" : " matching ", pattern,
                                           highest_only ? ", each in the process where it held most" : "",
                                           gap.empty() ? "" : "; " + gap));
  print_entries(report, list, by, shown);
}

void print_small_steps(const ReportContext& report, const std::vector<HeapSite>& sites, SiteNumbers& shown) {
  if (sites.empty()) return;
  std::map<uint64_t, profile::Resizes> resizes;
  for (const uint32_t position : report.query.processes()) {
    const Process& process = report.query.process(position);
    for (const profile::Resizes& row : process.resizes) {
      const profile::SiteKey key = process.heap_sites.key(row.site);
      if (!report.query.keeps(position, key)) continue;
      resizes[report.query.identity({key.function, key.stack, position, 1, sites.front().is_group})] += row;
    }
  }
  std::erase_if(resizes, [](const auto& entry) {
    return entry.second.grown < kFewestCalls || !grows_in_small_steps(entry.second);
  });
  if (resizes.empty()) return;
  std::vector<HeapSite> growing;
  std::ranges::copy_if(sites, std::back_inserter(growing),
                       [&](const HeapSite& site) { return resizes.contains(report.query.identity(site)); });
  Measure by = kCount;
  by.title = "Grown by realloc in small steps";
  print_heap_sites(report, growing, by, shown);
}

Headline bad_free_headline(const BadFreeSite& site) {
  return {{format_count(site.count, "free"), Style::bad}, "", fmt::format("first of {:#x}", site.first_address)};
}

void print_bad_frees(const ReportContext& report) {
  const auto sites = report.query.bad_frees(report.query.processes());
  if (sites.empty()) return;
  report.out.heading("Bad frees", "of pointers that were freed already, or never allocated");
  print_top(report, sites, std::mem_fn(&BadFreeSite::count),
            [&](const BadFreeSite& site) { report.printer.print(site, bad_free_headline(site)); });
}

void print_mappings(const ReportContext& report) {
  auto sites = report.query.mapping_sites(report.query.processes());
  MappingSite all;
  for (const MappingSite& site : sites) {
    all.anonymous_bytes += site.anonymous_bytes;
    all.file_bytes += site.file_bytes;
    all.reserved_bytes += site.reserved_bytes;
  }
  std::erase_if(sites, [](const MappingSite& site) { return site.anonymous_bytes == 0 && site.file_bytes == 0; });
  if (sites.empty() && all.reserved_bytes == 0) return;
  const auto describe = [](std::string text, const MappingSite& site) {
    add_size(text, site.anonymous_bytes, "anonymous");
    add_size(text, site.file_bytes, "of files");
    add_size(text, site.reserved_bytes, "only reserved");
    return text;
  };
  report.out.heading("Still mapped", describe("outside the heap", all));
  print_top(report, sites, std::mem_fn(&MappingSite::rank), [&](const MappingSite& site) {
    report.printer.print(
        site, {{format_size(site.anonymous_bytes > 0 ? site.anonymous_bytes : site.file_bytes), Style::strong},
               "",
               describe(format_count(site.count, "mapping"), site)});
  });
}

void print_thread_stacks(const ReportContext& report) {
  const auto sites = report.query.thread_stacks(report.query.processes());
  if (sites.empty()) return;
  const auto describe = [](const StackFigures& stacks) {
    return fmt::format("{}, {} mapped", format_count(stacks.count, "stack"), format_size(stacks.mapped_bytes));
  };
  StackFigures all;
  for (const ThreadStackSite& site : sites) all += site;
  report.out.heading("Thread stacks", fmt::format("{} resident in {}", format_size(all.resident_bytes), describe(all)));
  print_top(report, sites, std::mem_fn(&ThreadStackSite::resident_bytes), [&](const ThreadStackSite& site) {
    report.printer.print(site, {{format_size(site.resident_bytes), Style::strong}, "", describe(site)});
  });
}

void print_managed(const ReportContext& report) {
  const auto sites = report.query.managed_sites(report.query.processes());
  if (sites.empty()) return;
  uint64_t total = 0;
  std::map<std::string_view, uint64_t> by_type;
  for (const ManagedSite& site : sites) {
    total += site.bytes;
    by_type[report.query.profile()[site.function]] += site.bytes;
  }
  report.out.heading("Managed allocations",
                     fmt::format("about {} on the GC heap, estimated from the runtime's samples", format_size(total)));
  const std::vector<std::pair<std::string_view, uint64_t>> types(by_type.begin(), by_type.end());
  std::vector<Line> rows;
  for (const auto* type : top(types, report.listing.text_limit(), [](const auto& entry) { return entry.second; })) {
    rows.push_back({format_size(type->second), {percent(type->second, total), Style::faint}, type->first});
  }
  report.out.table(">><", rows);
  print_top(report, sites, std::mem_fn(&ManagedSite::bytes), [&](const ManagedSite& site) {
    report.printer.print(
        site,
        {{format_size(site.bytes), Style::strong}, percent(site.bytes, total), format_count(site.samples, "sample")});
  });
}

}  // namespace tracelens::viewer
