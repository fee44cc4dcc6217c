#include "collector/inspect/inspect.h"

namespace tracelens::inspect {

void Findings::describe(profile::Process& process) const {
  process.leaks = leaks;
  process.leaks_unknown = leaks_unknown;
  process.rss = rss;
  if (!leaks) return;
  // Threads go on after the scan, and one that keeps its pointers in disguise may have freed a block since.
  for (profile::Leak& leak : *process.leaks) {
    const profile::HeapSite site = process.heap_sites[leak.site];
    leak.blocks = std::min(leak.blocks, site.unfreed_blocks);
    leak.bytes = std::min(leak.bytes, site.unfreed_bytes);
  }
  std::erase_if(*process.leaks, [](const profile::Leak& leak) { return leak.blocks == 0; });
}

}  // namespace tracelens::inspect
