#include "viewer/query/names.h"
#include "viewer/report/gc_sections.h"

namespace tracelens::viewer {
namespace {

void print_everything(const ReportContext& report, const std::vector<HeapSite>& sites) {
  print_process_tree(report);
  print_threads(report);
  print_resident_memory(report);
  print_owners(report);
  print_bad_frees(report);
  print_gc_heap(report);
  print_holders(report);
  SiteNumbers shown;
  print_leaks(report, sites, shown);
  for (const Measure& by : {kPeak, kUnfreed}) print_heap_sites(report, sites, by, shown);
  // A pattern can select sites that held nothing at either moment.
  if (shown.empty()) print_heap_sites(report, sites, kCount, shown);
  print_small_steps(report, sites, shown);
  print_mappings(report);
  print_thread_stacks(report);
  print_managed(report);
  print_calls(report);
  print_descriptors(report);
}

}  // namespace

std::optional<Owner> ReportContext::owner_of(const Site& site) const {
  return has_runtime[site.process] ? std::optional(owners[site.stack]) : std::nullopt;
}

std::string ReportContext::about_largest() const {
  return query.processes().size() > 1 ? "of " + process_label(query.process(largest)) : "";
}

void write_text_report(const Query& query, const Listing& listing, const Sink& sink) {
  Terminal out(sink, listing.colour);
  const SitePrinter printer(query, out, listing);
  const Owners& owners = query.owners();
  ReportContext report{query, listing, out, printer, owners};
  report.has_runtime.resize(query.profile().processes.size());
  for (const uint32_t process : query.processes()) {
    report.has_runtime[process] = owners.has_runtime(query.process(process));
    const Heap totals = query.totals(process);
    if (report.overview.traced == 0 || totals.peak_bytes > report.overview.highest_peak) report.largest = process;
    report.overview.add(query.process(process), totals);
  }

  print_header(report);
  if (query.processes().empty()) return;
  print_totals(report);
  if (listing.by_holders || listing.by_managed) {
    print_gc_heap(report);
    return listing.by_holders ? print_holders(report) : print_managed(report);
  }
  if (listing.by == kCalls) {
    print_calls(report);
    return print_descriptors(report);
  }
  const std::vector<HeapSite> sites = query.heap_groups(query.processes(), Peaks::highest);
  const std::string& pattern = query.selection().narrowing().match;
  if (!pattern.empty() && sites.empty()) out.heading("No allocation site matches", pattern);
  SiteNumbers shown;
  if (listing.by == kLeaked) return print_leaks(report, sites, shown);
  listing.by ? print_heap_sites(report, sites, *listing.by, shown) : print_everything(report, sites);
}

}  // namespace tracelens::viewer
