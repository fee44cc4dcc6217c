#include <gtest/gtest.h>

#include <random>

#include "bench.h"

namespace tracelens::decode {
namespace {

using protocol::Function;
using protocol::Kind;
using protocol::Word;
using Record = std::vector<Word>;

Word at(uint64_t time) { return protocol::stamp_word(protocol::Ticks{time}); }
Word freeing(uint64_t address, Kind kind = Kind::free) { return protocol::block_word(kind, Function::free, address); }

Record allocation(uint64_t time, uint64_t address, uint64_t size, Function function = Function::malloc) {
  return {at(time), protocol::block_word(Kind::allocation, function, address), size << protocol::StackDelta::kBits};
}

TEST(RingMerger, AnAddressPassedBetweenThreadsIsNeverConfused) {
  constexpr size_t kThreads = 7;
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    Bench bench(kThreads);
    uint64_t largest = 0;
    for (uint64_t time = 10; time < 4000; time += 2) {
      const uint64_t size = random() % 100'000;
      largest = std::max(largest, size);
      bench.write(1 + random() % kThreads, allocation(time, 4096, size));
      bench.write(1 + random() % kThreads, {at(time + 1), freeing(4096)});
      if (random() % 100 == 0) bench.merger.merge_until(protocol::Ticks{time - random() % 10});
    }
    bench.merger.merge_until(RingMerger::kEverything);
    const profile::Totals totals = bench.describe().totals;
    EXPECT_EQ(totals.frees, 1995U);
    EXPECT_EQ(totals.unmatched_frees + totals.unfreed_blocks + bench.state.heap.unseen_frees(), 0U);
    EXPECT_EQ(totals.peak_bytes, largest);
  }
}

TEST(RingMerger, WhatIsNewerThanTheHorizonWaitsForWhatItDependsOn) {
  Bench bench(2);
  bench.write(1, {at(30), freeing(4096)});
  bench.merger.merge_until(protocol::Ticks{10});
  bench.write(2, allocation(20, 4096, 8));
  bench.merger.merge_until(protocol::Ticks{40});
  EXPECT_EQ(bench.describe().totals.frees, 1U);
  EXPECT_EQ(bench.describe().totals.unmatched_frees, 0U);
}

TEST(RingMerger, AnAddressIsReusedWhileItsReallocIsUnderWay) {
  Bench bench(2);
  bench.write(1, allocation(1, 4096, 100));
  bench.write(1, {at(2), freeing(4096, Kind::release)});
  bench.write(2, allocation(3, 4096, 7));
  bench.write(1, allocation(4, 8192, 1000, Function::realloc));
  bench.merger.merge_until(RingMerger::kEverything);
  EXPECT_EQ(bench.describe().totals.unfreed_bytes, 1007U);
  EXPECT_EQ(bench.describe().totals.frees, 1U);
}

TEST(RingMerger, DamageEndsTheStreamAndKeepsWhatCameBefore) {
  const Word allocating = protocol::block_word(Kind::allocation, Function::malloc, 64);
  const Record damaged[] = {{0},
                            {protocol::remember_word(protocol::kStackSlots)},
                            {allocating, protocol::StackDelta{protocol::StackDelta::kRecalled, 1}.pack()},
                            {allocating},
                            {allocating, protocol::StackDelta{5, 0}.pack()},
                            {allocating, protocol::StackDelta{0, 3}.pack(), 1},
                            {protocol::MessageHeader{protocol::MessageType::call, 1}.pack(), 0},
                            {protocol::MessageHeader{protocol::MessageType::exiting, 0}.pack()},
                            {protocol::MessageHeader{protocol::MessageType::count}.pack()}};
  for (const Record& record : damaged) {
    Bench bench(1);
    bench.write(1, allocation(1, 4096, 100));
    bench.write(1, record);
    EXPECT_THROW(bench.merger.merge_until(RingMerger::kEverything), DamagedRing) << record[0];
    EXPECT_EQ(bench.describe().totals.unfreed_bytes, 100U);
  }
}

}  // namespace
}  // namespace tracelens::decode
