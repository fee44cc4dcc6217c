#include <fmt/format.h>

#include "base/units.h"
#include "viewer/query/caveats.h"
#include "viewer/report/sections.h"

namespace tracelens::viewer {
namespace {

constexpr std::array kOwnerNotes{"the application's", "a native library's", "the runtime's", "owner unknown"};

void add_size(std::string& text, uint64_t bytes, std::string_view what) {
  if (bytes > 0) text += fmt::format(", {} {}", format_size(bytes), what);
}

}  // namespace

std::string describe_heap(const Heap& heap, const Measure& apart_from, bool tells_direct_leaks) {
  std::string text = fmt::format("{}, {} in all", format_count(heap.count, "allocation"), format_size(heap.bytes));
  if (apart_from != kPeak) add_size(text, heap.peak_bytes, "at the peak");
  if (apart_from.is_leak()) {
    text += fmt::format(", {} leaked", format_count(heap.leaked_blocks, "block"));
    if (tells_direct_leaks && heap.direct_blocks < heap.leaked_blocks) {
      text += heap.direct_blocks == 0 ? " indirectly" : fmt::format(" ({} directly)", format_count(heap.direct_blocks));
    }
  } else if (apart_from == kUnfreed) {
    text += fmt::format(", {} unfreed", format_count(heap.unfreed_blocks, "block"));
  } else {
    add_size(text, heap.unfreed_bytes, "unfreed");
  }
  if (!apart_from.is_leak()) add_size(text, heap.leaked_bytes, "leaked");
  if (heap.temporary > 0 && apart_from != kTemporary)
    text += fmt::format(", {} temporary", format_count(heap.temporary));
  return text;
}

void print_heap_sites(const ReportContext& report, const std::vector<HeapSite>& sites, const Measure& by,
                      SiteNumbers& shown) {
  const auto counts = [&](const HeapSite& site) { return site.*(by.is_leak() ? by.blocks : by.member) > 0; };
  auto left = static_cast<uint64_t>(std::ranges::count_if(sites, counts));
  const std::string gap = by.is_leak() ? report.overview.leak_gap() : "";
  if (left == 0) {
    const bool unknown =
        !report.overview.has_figure(by) || (by == kTemporary && !saw_every_block(report.query.profile()));
    if (report.listing.by)
      report.out.heading(by.title, unknown ? "unknown" : gap.empty() ? "none" : "none found, but " + gap);
    return;
  }
  const std::string& pattern = report.query.selection().narrowing().match;
  const bool highest_only = by == kPeak && report.overview.traced > 1;
  report.out.heading(
      by.title,
      fmt::format("{}{}{}{}{}", format_count(left, "site"), pattern.empty() ? "" : " matching ", pattern,
                  highest_only ? ", each in the process where it held most" : "", gap.empty() ? "" : "; " + gap));
  uint64_t rest = 0;
  for (const HeapSite& site : sites) rest += site.*by.member;
  const auto rank = [&](const HeapSite& site) { return std::pair(counts(site), site.rank(by)); };
  std::map<uint32_t, uint64_t> peaks;  // By process.
  std::vector<HeapSite> listed;
  for (const HeapSite* site : top(sites, report.listing.text_limit(), rank)) {
    if (counts(*site)) listed.push_back(*site);
  }
  std::vector<Site*> named(listed.size());
  std::ranges::transform(listed, named.begin(), [](HeapSite& site) { return &site; });
  report.query.attribute(named, by);
  for (const HeapSite& site : listed) {
    const auto [known, is_new] = peaks.try_emplace(site.process);
    uint64_t& peak = known->second;
    if (is_new) peak = report.query.totals(site.process).peak_bytes;

    const uint64_t amount = site.*by.member;
    Headline headline{{by.format(amount), by.is_leak() ? Style::bad : Style::strong},
                      percent(amount, by == kPeak ? peak : report.overview.heap.*by.member),
                      describe_heap(site, by, report.overview.tells_direct_leaks)};
    if (const auto owner = report.owner_of(site)) {
      headline.details += fmt::format("; {}", kOwnerNotes.at(static_cast<size_t>(*owner)));
    }
    report.printer.print_once(site, headline, shown);
    rest -= amount;
    --left;
  }
  if (left == 0) return;
  report.out.line();
  report.printer.print_note(
      fmt::format("and {}{}", highest_only ? "" : by.format(rest) + " in ", format_count(left, "more site")));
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
