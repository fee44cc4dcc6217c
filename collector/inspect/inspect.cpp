#include "collector/inspect/inspect.h"

#include <set>

namespace tracelens::inspect {

void Findings::give_up(const Undetermined& why) {
  leaks.reset();
  graph.reset();
  leaks_unknown = why.reason;
  leaks_unknown_code = why.code;
}

void Findings::describe(profile::Process& process) const {
  process.rss = rss;
  process.thread_stacks = thread_stacks;
  process.suppressions = suppressions;
  process.leaks_unknown = leaks_unknown;
  process.leaks_unknown_code = leaks ? "" : leaks_unknown_code;
  if (leaks && reads_free_space) {
    process.hidden_heaps.push_back({"older_blocks",
                                    "its blocks from before the attach cannot be told from free space, so old pointers "
                                    "there can hide leaks. For a full verdict, start it with `run`"});
  }
  if (leaks && reads_dead_objects) {
    process.hidden_heaps.push_back({"collecting",
                                    "its GC was in the middle of a collection, so dead objects can hide leaks. Take "
                                    "another snapshot, or for an exit raise --exit-wait"});
  }
  if (leaks && leaks->doubtful_gap_bytes != 0) {
    process.hidden_heaps.push_back({"collecting",
                                    "a thread may have been clearing room on its GC heap, so objects that look dead "
                                    "count as alive, and can hide leaks. Take another snapshot, or end busy threads "
                                    "before the exit"});
  }
  Leaks found = leaks.value_or(Leaks{});
  // Threads may go on after the scan, and one that keeps its pointers in disguise may have freed a block since.
  std::set<uint32_t> shrunk;
  for (profile::Leak& leak : found.by_site) {
    const profile::HeapSite site = process.heap_sites[leak.site];
    if (site.unfreed_blocks < leak.blocks || site.unfreed_bytes < leak.bytes) shrunk.insert(leak.site);
    leak.blocks = std::min(leak.blocks, site.unfreed_blocks);
    leak.bytes = std::min(leak.bytes, site.unfreed_bytes);
  }
  std::erase_if(found.by_site, [](const profile::Leak& leak) { return leak.blocks == 0; });
  const auto has_shrunk = [&](const profile::HeldLeak& row) { return shrunk.contains(row.site); };
  std::erase_if(found.held, has_shrunk);
  std::erase_if(found.cycles, has_shrunk);
  process.leaks = leaks ? std::optional(std::move(found.by_site)) : std::nullopt;
  process.held_leaks = std::move(found.held);
  process.cycle_leaks = std::move(found.cycles);
  process.maybe_leaked_bytes = found.maybe_bytes;
  process.vector_end_bytes = found.vector_end_bytes;
  process.tells_direct_leaks = leaks && found.tells_direct;
}

}  // namespace tracelens::inspect
