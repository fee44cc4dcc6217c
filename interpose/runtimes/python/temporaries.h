// Tells the instructions whose numbers are all short-lived. Arithmetic reuses a number at every step, and taking a
// stack for each would cost several times what the step does. Such a number is gone before its line could matter.
#pragma once

#include "interpose/runtimes/python/digest.h"

namespace tracelens::python {

// Valid when all its bytes are zero.
class Temporaries {
 public:
  // The instruction has just made a number in the block, whose previous number has therefore died.
  [[gnu::always_inline]] bool is_temporary(uintptr_t block, uint64_t instruction) {
    const uint64_t digest = mix(instruction, 0);
    const auto number = static_cast<uint32_t>(digest % std::size(makers_));
    Maker& maker = makers_[number];
    if (const auto tag = static_cast<uint32_t>(digest >> 32); maker.tag != tag) maker = {tag, 0};
    watch(block, number);
    return maker.deaths == kDeathsForTrust;
  }

 private:
  static constexpr uint32_t kDeathsForTrust = 1000;
  static constexpr uint32_t kHasKept = UINT32_MAX;
  static constexpr uint32_t kLongLife = 1000;  // In numbers made since.

  struct Maker {
    uint32_t tag;
    uint32_t deaths;  // Up to kDeathsForTrust. Or kHasKept, for good.
  };
  struct Watched {
    uint32_t tag;  // No address, which the leak scan could take for a reference.
    uint32_t maker;
    uint32_t birth;
  };

  // A number keeps its place until it dies or has lived long.
  [[gnu::always_inline]] void watch(uintptr_t block, uint32_t maker) {
    const uint64_t digest = mix(block, 0);
    const uint32_t tag = digest >> 32 | 1;
    Watched& watched = watched_[digest % std::size(watched_)];
    uint32_t& deaths = makers_[watched.maker].deaths;
    const bool is_old = ++clock_ - watched.birth > kLongLife;
    if (watched.tag == tag) {
      if (deaths < kDeathsForTrust) ++deaths;
    } else if (watched.tag != 0) {
      if (!is_old) return;
      deaths = kHasKept;
    }
    watched = {tag, maker, clock_};
  }

  uint32_t clock_;
  Watched watched_[256];
  Maker makers_[4096];
};

}  // namespace tracelens::python
