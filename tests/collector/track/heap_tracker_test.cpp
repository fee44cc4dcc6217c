#include "collector/track/heap_tracker.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <tuple>

#include "collector/track/stack_tree.h"
#include "collector/track/timeline.h"

namespace tracelens::track {
namespace {

using profile::HeapSite;

constexpr uint32_t kThreads = 3;

SiteKey site(uint32_t stack, uint32_t thread = 0) { return {protocol::Function::malloc, StackId{stack}, thread}; }

// All the tests share it, as processes do.
StackTree& tree() {
  static StackTree shared;
  while (shared.nodes().size() < 40) shared.child(StackId{shared.nodes().size() - 1}, LocationId::first_real);
  return shared;
}

void allocate(HeapTracker& tracker, SiteKey key, uint64_t address, uint64_t size) {
  tracker.allocate(tracker.site_for(key, tree()), address, size);
}

auto figures(const HeapSite& site) {
  return std::tuple(site.count, site.bytes, site.peak_bytes, site.unfreed_blocks, site.unfreed_bytes, site.temporary);
}

profile::Process describe(const HeapTracker& tracker) {
  profile::Process process;
  process.threads.resize(kThreads);
  tracker.describe(process);
  return process;
}

// The definitions, with no tricks.
struct PlainBooks {
  void allocate(SiteKey key, uint64_t address, uint64_t size) {
    live[address] = {key, size};
    latest[key.thread()] = address;
    HeapSite& site = sites[key];
    ++site.count, ++site.unfreed_blocks;
    site.bytes += size, site.unfreed_bytes += size;
    if ((live_bytes += size) <= peak_bytes) return;
    peak_bytes = live_bytes;
    for (auto& [other_key, other] : sites) other.peak_bytes = other.unfreed_bytes;
  }

  bool free(uint64_t address) {
    const auto block = live.extract(address);
    if (!block) return false;
    const auto [key, size] = block.mapped();
    HeapSite& site = sites[key];
    --site.unfreed_blocks;
    site.unfreed_bytes -= size, live_bytes -= size;
    site.temporary += latest[key.thread()] == address ? 1 : 0;
    return true;
  }

  std::map<uint64_t, std::pair<SiteKey, uint64_t>> live;
  std::map<SiteKey, HeapSite> sites;
  std::map<uint32_t, uint64_t> latest;
  uint64_t live_bytes = 0;
  uint64_t peak_bytes = 0;
};

class HeapBooksProperty : public testing::TestWithParam<unsigned> {};

TEST_P(HeapBooksProperty, AgreesWithAPlainMap) {
  std::mt19937_64 random(GetParam());
  // From one crowded region to blocks far apart, and at any alignment.
  const uint64_t spacing = std::array<uint64_t, 5>{1, 8, 16, 4112, 1 << 24}[GetParam() % 5];
  HeapTracker tracker;
  PlainBooks plain;
  for (uint32_t thread = 0; thread < kThreads; ++thread) tracker.add_thread();
  uint64_t address = 0;
  for (int step = 0; step < 20'000; ++step) {
    if (random() % 4 != 0) address = 0x7f0000000000 + random() % 1500 * spacing;
    const bool is_filling = step / 5000 % 2 == 0;
    if (plain.live.contains(address) || random() % 10 >= (is_filling ? 9U : 1U)) {
      ASSERT_EQ(tracker.free(address), plain.free(address));
    } else {
      const uint64_t size =
          random() % 50 == 0 ? (1 << 15) - 3 + random() % 5 : random() % (uint64_t{1} << random() % 36);
      const SiteKey key = site(random() % 40, random() % kThreads);
      allocate(tracker, key, address, size), plain.allocate(key, address, size);
    }
  }

  const profile::Process process = describe(tracker);
  ASSERT_EQ(process.heap_sites.size(), plain.sites.size());
  for (size_t row = 0; row < process.heap_sites.size(); ++row) {
    const HeapSite found = process.heap_sites[row];
    EXPECT_EQ(figures(found), figures(plain.sites.at(site(profile::index(found.key.stack), found.key.thread))));
  }
  EXPECT_EQ(process.totals.peak_bytes, plain.peak_bytes);
  EXPECT_EQ(process.totals.unfreed_bytes, plain.live_bytes);
  EXPECT_EQ(process.totals.unfreed_blocks, plain.live.size());
  tracker.blocks().for_each_in_order(
      [&](uint64_t start, Block block) { EXPECT_EQ(block.size, plain.live.extract(start).mapped().second); });
  EXPECT_TRUE(plain.live.empty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, HeapBooksProperty, testing::Range(0U, 20U));

// Only a free that no hook has seen leaves an address in the table that is handed out again.
TEST(BlockTable, ReplacesABlockWhereverItLies) {
  BlockTable table;
  constexpr uint32_t kBlocks = 300'000;  // Enough for the tables to be dense.
  for (const uint64_t size : {10, 100'000, 20}) {
    for (uint32_t block = 0; block < kBlocks; ++block) {
      const std::optional<Block> replaced =
          table.put(uint64_t{16} * block, {block % 100 == 0 ? size : 1, block, Block::kResized});
      ASSERT_EQ(replaced.has_value(), size != 10);
      ASSERT_TRUE(!replaced || (replaced->site == block && replaced->marks == Block::kResized));
    }
  }
  EXPECT_EQ(table.count(), kBlocks);
  for (uint32_t block = 0; block < kBlocks; ++block)
    ASSERT_EQ(table.take(uint64_t{16} * block).value_or(Block{}).size, block % 100 == 0 ? 20U : 1U);
  EXPECT_EQ(table.count(), 0U);
}

// Each sampled byte stands for 2^32 blocks, which takes the same counters past 32 bits without 2^32 events.
TEST(HeapTracker, CountsPast32Bits) {
  HeapTracker tracker(uint64_t{1} << 32);
  tracker.add_thread();
  for (uint64_t block = 1; block <= 6; ++block) allocate(tracker, site(1), 16 * block, 1);
  tracker.free(16);
  const profile::Process process = describe(tracker);
  constexpr double kEach = 0x1p31;
  EXPECT_NEAR(process.totals.allocations, 6 * kEach, 8);
  EXPECT_NEAR(process.heap_sites[0].unfreed_blocks, 5 * kEach, 8);
  EXPECT_NEAR(process.threads[0].size_counts.at(1), 6 * kEach, 8);
}

TEST(StackTree, GivesOneNodeToEachDistinctStack) {
  std::mt19937 random(1);
  StackTree fresh;
  std::map<std::pair<StackId, LocationId>, StackId> plain;
  for (int stack = 0; stack < 5000; ++stack) {
    StackId node = StackId::empty;
    for (unsigned depth = random() % 12; depth > 0; --depth) {
      const LocationId location{static_cast<uint32_t>(3 + random() % 4)};
      const StackId expected = plain.try_emplace({node, location}, StackId{uint32_t(plain.size() + 1)}).first->second;
      ASSERT_EQ(node = fresh.child(node, location), expected);
    }
  }
}

TEST(HeapTracker, RanksASiteByTheSumOfItsThreads) {
  constexpr uint32_t kPool = 60;
  HeapTracker tracker;
  uint64_t address = 0;
  for (uint32_t thread = 0; thread < kPool; ++thread) {
    tracker.add_thread();
    allocate(tracker, site(1, thread), address += 1 << 20, 1000);
    allocate(tracker, site(2, thread), address += 1 << 20, 100);
  }
  for (uint32_t stack = 3; stack < 39; ++stack) {
    allocate(tracker, site(stack), address += 1 << 20, 200 + stack);
    allocate(tracker, {protocol::Function::calloc, StackId{stack}, 0}, address += 1 << 20, 300 + stack);
  }
  const profile::HeapSample sample = tracker.largest_sites();
  EXPECT_EQ(std::ranges::count(sample.bytes, 1000), kPool);
  EXPECT_EQ(std::ranges::count(sample.bytes, 100), kPool);
  EXPECT_EQ(sample.bytes.size(), 2 * kPool + 46);
}

TEST(Timeline, StaysBoundedAndKeepsEveryMaximumAndEveryAllocation) {
  std::mt19937_64 random(2);
  HeapTracker tracker;
  tracker.add_thread();
  Timeline timeline(0);
  std::map<uint64_t, uint64_t> spikes;
  uint64_t time_ns = 0;
  for (int step = 0; step < 100'000; ++step) {
    timeline.advance(time_ns += random() % 100 == 0 ? 50'000'000 : 1 + random() % 200'000, tracker);
    allocate(tracker, site(1), 16, spikes[time_ns] = random() % 1'000'000);
    tracker.free(16);
  }
  profile::Process process = describe(tracker);
  process.end_ns = time_ns + 1'000'000'000;
  timeline.describe(process, tracker);

  const auto& points = process.timeline;
  EXPECT_LE(points.size(), Timeline::kMaxPoints);
  EXPECT_GE(points.size(), Timeline::kMaxPoints / 4);
  EXPECT_LE(process.heap_samples.size(), Timeline::kMaxSamples);
  EXPECT_GE(process.heap_samples.size(), Timeline::kMaxSamples / 4);
  uint64_t allocations = 0;
  for (size_t number = 0; number + 1 < points.size(); ++number) {
    uint64_t highest = 0;
    for (auto spike = spikes.lower_bound(points[number].time_ns);
         spike != spikes.lower_bound(points[number + 1].time_ns); ++spike) {
      highest = std::max(highest, spike->second);
    }
    EXPECT_EQ(points[number].heap_bytes, highest) << number;
    allocations += points[number].allocations;
  }
  EXPECT_EQ(allocations, spikes.size());
  EXPECT_EQ(points.back().heap_bytes, 0U);
}

TEST(Timeline, EverySpikeOfALongRunHasItsSites) {
  constexpr uint64_t kMillisecond = 1'000'000;
  constexpr uint64_t kSpikes = 60;
  HeapTracker tracker;
  tracker.add_thread();
  Timeline timeline(0);
  allocate(tracker, site(1), 16, 1 << 20);
  // An hour, in which each minute has a spike of a millisecond that is lower than the one before.
  const auto size_of = [](uint64_t spike) { return (kSpikes + 10 - spike) << 20; };
  for (uint64_t second = 1; second <= 60 * kSpikes; ++second) {
    timeline.advance(second * 1000 * kMillisecond, tracker);
    allocate(tracker, site(2), 32, second % 60 == 0 ? size_of(second / 60) : 100);
    timeline.advance((second * 1000 + 1) * kMillisecond, tracker);
    tracker.free(32);
  }
  profile::Process process = describe(tracker);
  process.end_ns = (60 * kSpikes + 1) * 1000 * kMillisecond;
  timeline.describe(process, tracker);

  EXPECT_LE(process.heap_samples.size(), Timeline::kMaxSamples);
  uint64_t spikes = 0;
  for (const profile::HeapSample& sample : process.heap_samples) {
    if (sample.heap_bytes < 2 << 20) continue;
    ++spikes;
    EXPECT_EQ(sample.time_ns / kMillisecond, spikes * 60'000);
    EXPECT_EQ(sample.bytes.front(), size_of(spikes));
  }
  EXPECT_EQ(spikes, kSpikes);
}

}  // namespace
}  // namespace tracelens::track
