#include "interpose/link/live_map.h"

#include "interpose/link/link.h"
#include "interpose/link/own_memory.h"

namespace tracelens {

bool LiveMap::create(unsigned alignment_bits, bool is_sparse) {
  is_sparse_ = is_sparse;
  alignment_bits_ = alignment_bits;
  leaves_ = static_cast<std::atomic<Word*>*>(map_own_memory(kLeaves * sizeof *leaves_));
  return leaves_ != nullptr;
}

bool LiveMap::grow(std::atomic<Word*>& place) {
  const platform::ErrnoKeeper keeper;
  const size_t bytes = (size_t{1} << kLeafBits >> alignment_bits_) / 8;
  auto* leaf = static_cast<Word*>(map_own_memory(bytes));
  if (leaf == nullptr) {
    stop_tracing(protocol::Abandoned::no_memory);
    return false;
  }
  Word* none = nullptr;
  if (!place.compare_exchange_strong(none, leaf)) unmap_own_memory(leaf);
  return true;
}

}  // namespace tracelens
