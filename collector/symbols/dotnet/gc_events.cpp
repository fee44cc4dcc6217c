#include "collector/symbols/dotnet/gc_events.h"

#include <algorithm>
#include <utility>

#include "collector/symbols/dotnet/diagnostics_socket.h"
#include "interpose/protocol/records.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr uint32_t kHeapStats = 4;
constexpr uint32_t kAllocationTick = 10;
constexpr size_t kMostFrames = 100;  // The runtime cuts a stack there, and does not say so.

}  // namespace

void GcEvents::add(const Event& event) {
  const bool is_runtimes = event.provider == DiagnosticsSocket::kRuntimeProvider;
  if (is_runtimes && event.id == kHeapStats) add_heap_stats(event);
  if (is_runtimes && event.id == kAllocationTick) add_allocation_tick(event);
  latest_time_ = std::max(latest_time_, event.time);
  if (event.is_sorted) complete_until_ = event.time;
  if (event.ends_batch) complete_until_ = latest_time_;
  apply_changes(complete_until_);
}

void GcEvents::apply_changes(uint64_t until) {
  for (auto next = changes_.begin(); next != changes_.end() && next->first <= until; next = changes_.erase(next)) {
    heap_bytes_ = next->second.bytes + (next->second.is_collection ? 0 : heap_bytes_);
    highest_bytes_ = std::max(highest_bytes_, heap_bytes_);
  }
}

void GcEvents::add_heap_stats(const Event& event) {
  ByteReader payload(event.payload);
  uint64_t bytes = 0;
  for (int part = 0; part < 4; ++part) {  // Three generations and the large objects.
    bytes += payload.u64();
    payload.skip(8);
  }
  if (!payload.ok()) return;
  payload.skip(30);
  changes_.emplace(event.time, Change{bytes + payload.u64(), true});  // With the pinned objects.
}

void GcEvents::add_allocation_tick(const Event& event) {
  ByteReader payload(event.payload);
  ByteReader stack(event.stack);
  ManagedSample sample;
  payload.skip(10);
  sample.bytes = payload.u64();
  sample.type_handle = payload.u64();
  sample.type = read_event_text(payload);
  if (!payload.ok()) return;
  payload.skip(12);  // The heap's number and the object's address.
  sample.object_bytes = payload.u64();
  while (stack.remaining() >= sizeof(uint64_t)) sample.return_addresses.push_back(stack.u64());
  if (sample.return_addresses.size() >= kMostFrames) sample.return_addresses.push_back(protocol::kCutMarker);
  changes_.emplace(event.time, Change{sample.bytes, false});
  samples_.push_back(std::move(sample));
}

RuntimeUpdate GcEvents::take_news(bool has_ended) {
  if (has_ended) apply_changes(UINT64_MAX);
  RuntimeUpdate news{.samples = std::exchange(samples_, {})};
  if (highest_bytes_ != 0) news.gc_heap_bytes = std::exchange(highest_bytes_, heap_bytes_);
  return news;
}

}  // namespace tracelens::jit::dotnet
