#include "collector/jit/dotnet/gc_events.h"

#include <algorithm>
#include <utility>

namespace tracelens::jit::dotnet {
namespace {

constexpr uint32_t kHeapStats = 4;
constexpr uint32_t kAllocationTick = 10;

}  // namespace

void GcEvents::add(const Event& event) {
  if (event.provider != kProvider) return;
  if (event.id == kHeapStats) add_heap_stats(ByteReader(event.payload));
  if (event.id == kAllocationTick) add_allocation_tick(ByteReader(event.payload), ByteReader(event.stack));
  highest_bytes_ = std::max(highest_bytes_, heap_bytes_);
}

void GcEvents::add_heap_stats(ByteReader payload) {
  uint64_t bytes = 0;
  for (int part = 0; part < 4; ++part) {  // Three generations and the large objects.
    bytes += payload.u64();
    payload.skip(8);
  }
  if (!payload.ok()) return;
  payload.skip(30);
  heap_bytes_ = bytes + payload.u64();  // The pinned objects.
}

void GcEvents::add_allocation_tick(ByteReader payload, ByteReader stack) {
  ManagedSample sample;
  payload.skip(10);
  sample.bytes = payload.u64();
  payload.skip(8);
  sample.type = read_event_text(payload);
  if (!payload.ok()) return;
  while (stack.remaining() >= sizeof(uint64_t)) sample.return_addresses.push_back(stack.u64());
  heap_bytes_ += sample.bytes;
  samples_.push_back(std::move(sample));
}

RuntimeNews GcEvents::take_news() {
  RuntimeNews news{.samples = std::exchange(samples_, {})};
  if (highest_bytes_ != 0) news.gc_heap_bytes = std::exchange(highest_bytes_, heap_bytes_);
  return news;
}

}  // namespace tracelens::jit::dotnet
