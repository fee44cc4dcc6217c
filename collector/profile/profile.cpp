#include "collector/profile/profile.h"

#include "collector/profile/schema.h"

namespace tracelens::profile {

[[gnu::flatten]] void HeapSites::push_back(const HeapSite& site) {
  function.push_back(site.key.function), stack.push_back(site.key.stack), thread.push_back(site.key.thread);
  count.push_back(site.count), bytes.push_back(site.bytes), peak_bytes.push_back(site.peak_bytes);
  unfreed_blocks.push_back(site.unfreed_blocks), unfreed_bytes.push_back(site.unfreed_bytes);
  temporary.push_back(site.temporary);
}

void HeapSites::reserve(size_t rows) {
  for_each_field(kFields<HeapSites>, [&](const auto& column) { column.of(*this).reserve(rows); });
}

size_t HeapSites::memory() const {
  return size() * sizeof(SiteKey) + count.memory() + bytes.memory() + peak_bytes.memory() + unfreed_blocks.memory() +
         unfreed_bytes.memory() + temporary.memory();
}

}  // namespace tracelens::profile
