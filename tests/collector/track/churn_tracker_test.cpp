#include <gtest/gtest.h>

#include <map>

#include "collector/track/heap_tracker.h"

namespace tracelens::track {
namespace {

using profile::SpreadOf;

class ChurnTest : public testing::Test {
 protected:
  static constexpr uint64_t kMillisecond = 1'000'000;

  ChurnTest() { heap_.add_thread(); }

  uint32_t site(uint32_t stack) {
    while (tree_.nodes().size() <= stack) tree_.child(StackId{tree_.nodes().size() - 1}, LocationId::first_real);
    return heap_.site_for({protocol::Function::malloc, StackId{stack}, 0}, tree_);
  }

  profile::Process describe(uint64_t end_ns = 0) const {
    profile::Process process{.end_ns = end_ns, .threads = {{}}};
    heap_.describe(process);
    return process;
  }

  // The estimated blocks of a site, by the lowest value of each bar.
  static std::map<uint64_t, uint64_t> bars(const profile::Process& process, uint32_t site, SpreadOf of) {
    std::map<uint64_t, uint64_t> blocks;
    for (const profile::Spread& row : process.spreads) {
      if (row.site == site && row.of == of) blocks[row.lowest] += row.blocks;
    }
    return blocks;
  }

  StackTree tree_;
  HeapTracker heap_;
};

TEST_F(ChurnTest, IsExactForASiteWithFewBlocks) {
  const uint32_t number = site(1);
  for (uint64_t block = 0; block < 100; ++block) heap_.allocate(number, 4096 + 64 * block, block < 30 ? 8 : 48);
  heap_.churn().set_time(150 * kMillisecond);
  heap_.free(4096 + 64 * 99);
  heap_.free(4096);
  const profile::Process process = describe(2000 * kMillisecond);
  using Bars = std::map<uint64_t, uint64_t>;
  EXPECT_EQ(bars(process, number, SpreadOf::size), (Bars{{8, 30}, {48, 70}}));
  EXPECT_EQ(bars(process, number, SpreadOf::lifetime), (Bars{{100 * kMillisecond, 2}}));
  EXPECT_EQ(bars(process, number, SpreadOf::lifespan), (Bars{{0, 1}, {99, 1}}));
  EXPECT_EQ(bars(process, number, SpreadOf::age), (Bars{{1000 * kMillisecond, 98}}));
}

TEST_F(ChurnTest, EstimatesALoopWhoseSizesRepeat) {
  for (const uint32_t period : {2, 3, 8, 10}) {
    constexpr double kBlocks = 240'000;
    const uint32_t number = site(period);
    for (uint32_t block = 0; block < kBlocks; ++block) {
      heap_.allocate(number, 4096, block % period == 0 ? 3000 : 16);
      heap_.free(4096);
      heap_.churn().pace(heap_.allocations());
    }
    auto sizes = bars(describe(), number, SpreadOf::size);
    EXPECT_NEAR(static_cast<double>(sizes[3000]) / kBlocks, 1.0 / period, 0.1) << period;
    EXPECT_NEAR(static_cast<double>(sizes[16]) / kBlocks, 1 - 1.0 / period, 0.2) << period;
  }
}

TEST_F(ChurnTest, CoversARareSiteBesideABusyOne) {
  const uint32_t busy = site(1);
  const uint32_t rare = site(2);
  for (uint64_t block = 1; block <= 500'000; ++block) {
    heap_.allocate(busy, 16, 16);
    heap_.free(16);
    if (block % 10'000 == 0) heap_.allocate(rare, block * 64, 40);
  }
  EXPECT_EQ(bars(describe(), rare, SpreadOf::age)[0], 50U);
}

TEST_F(ChurnTest, FollowsFewBlocksAmongManySites) {
  constexpr uint32_t kSites = 200'000;
  for (uint32_t stack = 1; stack <= kSites; ++stack) {
    heap_.allocate(site(stack), uint64_t{stack} * 16, 16);
    if (stack % 100 == 0) heap_.churn().pace(stack);
  }
  uint64_t samples = 0;
  double blocks = 0;
  for (const profile::Spread& row : describe().spreads) {
    samples += row.of == SpreadOf::size ? row.samples : 0;
    blocks += row.of == SpreadOf::size ? static_cast<double>(row.blocks) : 0;
  }
  EXPECT_LT(samples, 9000U);
  EXPECT_NEAR(blocks / kSites, 1, 0.15);
}

TEST_F(ChurnTest, CountsChainsOfReallocExactly) {
  const uint32_t first = site(1);
  const uint32_t growing = site(2);
  for (int chain = 0; chain < 3; ++chain) {
    uint64_t address = 1 << 20;
    heap_.allocate(first, address, 1000);
    for (uint64_t size = 2000; size <= 100'000; size += 1000) {
      const uint64_t moved_to = size == 70'000 ? 2 << 20 : address;
      heap_.resize(growing, address, *heap_.take(address), moved_to, size);
      address = moved_to;
    }
    EXPECT_TRUE(heap_.free(address));
  }
  const profile::Process process = describe();
  ASSERT_EQ(process.resizes.size(), 1U);
  const profile::Resizes& row = process.resizes[0];
  EXPECT_EQ(std::tuple(row.site, row.count, row.chains, row.grown), std::tuple(growing, 297U, 3U, 297U));
  EXPECT_EQ(std::tuple(row.added_bytes, row.moved_bytes, row.largest_bytes), std::tuple(297'000U, 207'000U, 100'000U));
  EXPECT_EQ(process.totals.unfreed_bytes, 0U);
}

}  // namespace
}  // namespace tracelens::track
