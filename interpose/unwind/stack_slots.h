// Which stack each of a ring's slots holds, by the stack's digest.
#pragma once

#include "interpose/protocol/records.h"

namespace tracelens::unwind {

inline constexpr uint32_t kNoSlot = UINT32_MAX;

// A digest may be in either of two neighbouring slots, so that two busy stacks seldom keep evicting each other.
// Valid when all its bytes are zero.
class StackSlots {
 public:
  [[gnu::always_inline]] uint32_t find(uint64_t digest) const {
    const uint32_t first = digest % protocol::kStackSlots;
    const uint32_t slot = first ^ (digests_[first] != digest ? 1 : 0);
    return digests_[slot] == digest ? slot : kNoSlot;
  }

  uint32_t add(uint64_t digest) {
    uint32_t slot = find(digest);
    if (slot != kNoSlot) return slot;
    slot = digest % protocol::kStackSlots;
    // Taking turns would let three stacks that come in a cycle evict each other for ever.
    if (digests_[slot] != 0) slot ^= digests_[slot ^ 1] == 0 ? 1 : (evictions_ += 0x9e3779b9) >> 31;
    digests_[slot] = digest;
    return slot;
  }

 private:
  alignas(16) uint64_t digests_[protocol::kStackSlots];
  uint32_t evictions_;
};

}  // namespace tracelens::unwind
