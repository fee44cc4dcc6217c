#include "interpose/link/live_map.h"

#include "interpose/link/link.h"
#include "interpose/link/own_memory.h"

namespace tracelens {

bool LiveMap::create(protocol::LiveMapFormat format, bool is_sparse) {
  is_sparse_ = is_sparse;
  format_ = format;
  position_mask_ = (1 << format.log_of_bits_in_word) - 1;
  leaves_ = static_cast<std::atomic<Word*>*>(map_own_memory(kLeaves * sizeof *leaves_));
  return leaves_ != nullptr;
}

bool LiveMap::grow(std::atomic<Word*>& place) {
  const platform::ErrnoKeeper keeper;
  auto* leaf = static_cast<Word*>(map_own_memory(format_.words_in_leaf() * sizeof(Word)));
  if (leaf == nullptr) {
    stop_tracing(protocol::Abandoned::no_memory);
    return false;
  }
  Word* none = nullptr;
  if (!place.compare_exchange_strong(none, leaf)) unmap_own_memory(leaf);
  return true;
}

}  // namespace tracelens
