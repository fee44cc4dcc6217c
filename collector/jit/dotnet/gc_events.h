#pragma once

#include <cstdint>
#include <string_view>

#include "collector/jit/dotnet/nettrace.h"
#include "collector/jit/runtime_watcher.h"

namespace tracelens::jit::dotnet {

// Turns the garbage collector's events into news.
class GcEvents {
 public:
  // What to subscribe to. The AllocationSampled events of .NET 10 would be less biased, but asking for them turns
  // AllocationTick off in every other session of the process.
  static constexpr std::string_view kProvider = "Microsoft-Windows-DotNETRuntime";
  static constexpr uint64_t kGcKeyword = 1;
  static constexpr uint32_t kVerboseLevel = 5;

  void add(const Event& event);
  RuntimeNews take_news();

 private:
  void add_heap_stats(ByteReader payload);
  void add_allocation_tick(ByteReader payload, ByteReader stack);

  uint64_t heap_bytes_ = 0;     // As the last collection measured it, plus what was allocated since.
  uint64_t highest_bytes_ = 0;  // Since the last news.
  std::vector<ManagedSample> samples_;
};

}  // namespace tracelens::jit::dotnet
