#include "interpose/link/live_map.h"

#include "interpose/link/link.h"
#include "interpose/link/own_memory.h"

namespace tracelens {

bool LiveMap::create(protocol::LiveMapFormat format, bool is_sparse) {
  is_sparse_ = is_sparse;
  format_ = format;
  position_mask_ = (1 << format.log_of_bits_in_word) - 1;
  if (leaves_ == nullptr) leaves_ = static_cast<std::atomic<Word*>*>(map_own_memory(kLeaves * sizeof *leaves_));
  return leaves_ != nullptr;
}

void LiveMap::clear() {
  for (const std::atomic<Word*>& place : std::span(leaves_, leaves_ != nullptr ? kLeaves : 0)) {
    if (Word* leaf = place.load(std::memory_order_relaxed)) platform::replace_with_zeros(leaf, leaf_bytes());
  }
}

bool LiveMap::grow(std::atomic<Word*>& place) {
  const platform::ErrnoKeeper keeper;
  auto* leaf = static_cast<Word*>(map_own_memory(leaf_bytes()));
  if (leaf == nullptr) {
    stop_tracing(protocol::Abandoned::no_memory);
    return false;
  }
  Word* none = nullptr;
  if (!place.compare_exchange_strong(none, leaf)) unmap_own_memory(leaf);
  return true;
}

}  // namespace tracelens
