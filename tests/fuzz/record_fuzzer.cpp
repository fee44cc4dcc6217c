// The collector's decoder, on rings that hold anything. It may only refuse them, and its figures must add up.
#include <fuzzer/FuzzedDataProvider.h>

#include "../collector/decode/bench.h"

using namespace tracelens;

namespace {

// Mostly well formed, with small numbers that collide, so that a run gets past its first record.
std::vector<protocol::Word> next_record(FuzzedDataProvider& input) {
  const auto small = [&](unsigned most) { return input.ConsumeIntegralInRange<unsigned>(0, most); };
  const auto any = [&] { return small(7) == 0 ? input.ConsumeIntegral<protocol::Word>() : protocol::Word{small(40)}; };
  const auto kind = static_cast<protocol::Kind>(small(7));
  const protocol::StackDelta stack{small(3) == 0 ? protocol::StackDelta::kRecalled : small(1) * small(2), small(4)};
  std::vector<protocol::Word> record{
      protocol::block_word(kind, static_cast<protocol::Function>(small(18)), any() * 16)};
  size_t more = kind == protocol::Kind::unrecorded ? 1 : 0;
  if (kind == protocol::Kind::invalid) {
    record = {input.ConsumeIntegral<protocol::Word>()};
  } else if (kind == protocol::Kind::remember) {
    record = {protocol::remember_word(any())};
  } else if (kind == protocol::Kind::stamp) {
    record = {protocol::stamp_word(protocol::Ticks{any() << small(30)})};
  } else if (kind == protocol::Kind::allocation) {
    record.push_back(any() << protocol::StackDelta::kBits | stack.pack());
    more = stack.frames();
  } else if (kind == protocol::Kind::message) {
    const uint32_t fields = small(1) == 0 ? sizeof(protocol::CallRecord) / sizeof(protocol::Word) : small(8);
    const protocol::MessageHeader header{static_cast<protocol::MessageType>(small(20)), fields, small(50), stack};
    record = {header.pack(), small(255)};
    more = std::max<size_t>(header.words(), 2) - 2;
  }
  while (more-- > 0) record.push_back(any());
  return record;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kThreads = 2;
  FuzzedDataProvider input(data, size);
  decode::Bench bench(kThreads);
  try {
    while (input.remaining_bytes() > 0) {
      bench.write(input.ConsumeIntegralInRange<size_t>(0, kThreads), next_record(input));
      if (input.ConsumeBool()) bench.merger.merge_until(decode::RingMerger::kEverything);
    }
    bench.merger.merge_until(decode::RingMerger::kEverything);
  } catch (const decode::DamagedRing&) {
  }
  const profile::Process process = bench.describe();
  uint64_t unfreed_bytes = 0;
  for (size_t row = 0; row < process.heap_sites.size(); ++row) {
    const profile::HeapSite site = process.heap_sites[row];
    if (site.key.thread >= process.threads.size() || profile::index(site.key.stack) >= bench.shared.tree.nodes().size())
      __builtin_trap();
    unfreed_bytes += site.unfreed_bytes;
  }
  if (unfreed_bytes != process.totals.unfreed_bytes) __builtin_trap();
  return 0;
}
