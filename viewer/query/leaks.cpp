#include "viewer/query/leaks.h"

namespace tracelens::viewer {

LeakDetail leak_detail(const Process& process) {
  if (!process.leaks) return LeakDetail::none;
  return process.tells_direct_leaks ? LeakDetail::direct : LeakDetail::total;
}

std::map<uint32_t, Heap> leaks_by_site(const Process& process) {
  std::map<uint32_t, Heap> sites;
  if (!process.leaks) return sites;
  for (const profile::Leak& leak : *process.leaks) {
    Heap& site = sites[leak.site];
    site.leaked_blocks += leak.blocks;
    site.leaked_bytes += leak.bytes;
    if (!process.tells_direct_leaks) continue;
    site.direct_blocks += leak.blocks;
    site.direct_bytes += leak.bytes;
  }
  for (const profile::HeldLeak& held : process.held_leaks) {
    const auto found = sites.find(held.site);
    if (found == sites.end()) continue;
    Heap& site = found->second;
    site.direct_blocks -= std::min(site.direct_blocks, held.blocks);
    site.direct_bytes -= std::min(site.direct_bytes, held.bytes);
  }
  return sites;
}

Heap runtime_leaks(const Process& process, const Owners& owners) {
  Heap sum;
  if (!process.leaks || process.leaks->empty() || !owners.has_runtime(process)) return sum;
  for (const auto& [site, leaks] : leaks_by_site(process)) {
    if (owners[process.heap_sites.stack[site]] == Owner::runtime) sum += leaks;
  }
  return sum;
}

std::string_view leak_coverage(bool is_partly_recorded, bool has_hidden_heap) {
  if (is_partly_recorded) return " among the blocks that were recorded";
  return has_hidden_heap ? " in the traced heap" : "";
}

}  // namespace tracelens::viewer
