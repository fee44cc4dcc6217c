// The parts of the text report. Each prints nothing if it has nothing to say.
#pragma once

#include "base/units.h"
#include "viewer/query/overview.h"
#include "viewer/query/owners.h"
#include "viewer/report/report.h"
#include "viewer/report/site_printer.h"

namespace tracelens::viewer {

struct ReportContext {
  const Query& query;
  const Listing& listing;
  Terminal& out;
  const SitePrinter& printer;
  const Owners& owners;
  Overview overview;
  uint32_t largest = 0;           // The process with the highest peak, which the sections on one process are about.
  std::vector<bool> has_runtime;  // By process.

  // Nothing outside .NET.
  std::optional<Owner> owner_of(const Site& site) const;
  // Names that process, if there are others.
  std::string about_largest() const;
};

// overview_sections.cpp
void print_header(const ReportContext& report);
void print_totals(const ReportContext& report);
void print_threads(const ReportContext& report);
void print_resident_memory(const ReportContext& report);
void print_owners(const ReportContext& report);
std::string describe_ending(const Process& process);

// process_tree.cpp
void print_process_tree(const ReportContext& report);

// memory_sections.cpp. `shown` holds the sites whose stacks need no repeating.
void print_heap_sites(const ReportContext& report, const std::vector<HeapSite>& sites, const Measure& by,
                      SiteNumbers& shown);
void print_small_steps(const ReportContext& report, const std::vector<HeapSite>& sites, SiteNumbers& shown);
void print_bad_frees(const ReportContext& report);
Headline bad_free_headline(const BadFreeSite& site);
void print_mappings(const ReportContext& report);
void print_thread_stacks(const ReportContext& report);
void print_managed(const ReportContext& report);

// leak_sections.cpp
void print_leaks(const ReportContext& report, const std::vector<HeapSite>& sites, SiteNumbers& shown);

// holder_sections.cpp
void print_holders(const ReportContext& report);

// call_sections.cpp
void print_calls(const ReportContext& report);
void print_descriptors(const ReportContext& report);

// Prints the highest sites, and says how many are left.
template <class Site, class Key, class Print>
void print_top(const ReportContext& report, const std::vector<Site>& sites, Key key, Print print) {
  const auto ranked = top(sites, report.listing.text_limit(), key);
  for (const Site* site : ranked) print(*site);
  if (ranked.size() == sites.size()) return;
  report.out.line();
  report.printer.print_note("and " + format_count(sites.size() - ranked.size(), "more site"));
}

}  // namespace tracelens::viewer
