#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "collector/symbols/dotnet/nettrace.h"
#include "collector/symbols/jit/runtime_watcher.h"

namespace tracelens::jit::dotnet {

// Turns the garbage collector's events into news.
class GcEvents {
 public:
  // What to subscribe to. The AllocationSampled events of .NET 10 would be less biased, but asking for them turns
  // AllocationTick off in every other session of the process.
  static constexpr uint64_t kGcKeyword = 1;
  static constexpr uint32_t kVerboseLevel = 5;
  // What a second, brief session subscribes to, in order to force a collection.
  static constexpr uint64_t kHeapCollectKeyword = 0x80'0000;
  static constexpr uint32_t kInformationLevel = 4;

  void add(const Event& event);
  // The latest events are held back while older ones may still come.
  RuntimeUpdate take_news(bool has_ended);
  // No event that is older can still come. The runtime's clock is the system's monotonic one, in nanoseconds.
  uint64_t complete_until() const { return complete_until_; }

 private:
  struct Change {
    uint64_t bytes;
    bool is_collection;  // Then `bytes` is the heap's size, and else what was added to it.
  };

  void add_heap_stats(const Event& event);
  void add_allocation_tick(const Event& event);
  void apply_changes(uint64_t until);

  std::multimap<uint64_t, Change> changes_;  // By time.
  uint64_t latest_time_ = 0;
  uint64_t complete_until_ = 0;
  uint64_t heap_bytes_ = 0;     // As the last collection measured it, plus what was allocated since.
  uint64_t highest_bytes_ = 0;  // Since the last news.
  std::vector<ManagedSample> samples_;
};

}  // namespace tracelens::jit::dotnet
