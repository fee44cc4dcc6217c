// The lists of leaks: direct ones first, then those that only they hold, then the .NET runtime's own.
#include "viewer/report/sections.h"

namespace tracelens::viewer {

void print_leaks(const ReportContext& report, const std::vector<HeapSite>& sites, SiteNumbers& shown) {
  std::vector<HeapSite> direct;
  std::vector<HeapSite> indirect;
  std::vector<HeapSite> of_runtime;
  for (const HeapSite& site : sites) {
    if (site.leaked_blocks == 0) continue;
    if (report.owner_of(site) == Owner::runtime) {
      of_runtime.push_back(site);
    } else {
      (site.direct_blocks > 0 || !report.overview.tells_direct_leaks ? direct : indirect).push_back(site);
    }
  }
  const auto print = [&](const std::vector<HeapSite>& part, std::string_view title) {
    Measure by = kLeaked;
    by.title = title;
    if (!part.empty()) print_heap_sites(report, part, by, shown);
  };
  if (!direct.empty() || indirect.empty()) print_heap_sites(report, direct, kLeaked, shown);
  print(indirect, "Leaked indirectly, through other leaked blocks");
  print(of_runtime, "Leaked by " + report.owners.runtime_name() + " itself");
}

}  // namespace tracelens::viewer
