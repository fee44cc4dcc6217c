// Tells with one load that a free is none of the tracer's business, which when sampling holds for nearly all.
//
// It counts the blocks of interest by the low bits of their address. The live map would say exactly, but is too
// large for the cache.
#pragma once

#include <atomic>
#include <cstdint>

namespace tracelens {

class FreeFilter {
 public:
  // Until then, every block may matter: all are looked for in the first bucket, which counts one that is not there.
  // It must not stay, as that is also the bucket of null, which programs free and resize all the time.
  static void open() {
    if (mask_.exchange(kBuckets - 1) == 0) remove(nullptr);
  }
  static void close() {
    add(nullptr);
    if (mask_.exchange(0) == 0) remove(nullptr);
  }

  [[gnu::always_inline]] static bool may_matter(const void* block) {
    const uint32_t mask = mask_.load(std::memory_order_relaxed);
    return counts_[reinterpret_cast<uintptr_t>(block) / kGrain & mask].load(std::memory_order_relaxed) != 0;
  }

  static void add(const void* block) { change(block, 1); }
  static void remove(const void* block) { change(block, -1); }

 private:
  static constexpr uint32_t kBuckets = 1 << 13;
  static constexpr uintptr_t kGrain = 16;
  static constexpr uint8_t kStuck = UINT8_MAX;  // A count that gets here is no longer known, and stays.

  static void change(const void* block, int step) {
    std::atomic<uint8_t>& count = counts_[reinterpret_cast<uintptr_t>(block) / kGrain % kBuckets];
    for (uint8_t seen = count; seen != kStuck && !count.compare_exchange_weak(seen, seen + step);) {
    }
  }

  static inline constinit std::atomic<uint32_t> mask_ = 0;
  static inline constinit std::atomic<uint8_t> counts_[kBuckets] = {1};
};

}  // namespace tracelens
