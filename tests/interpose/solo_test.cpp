#include "interpose/link/solo.h"

#include <gtest/gtest.h>

#include <mutex>
#include <random>
#include <thread>
#include <utility>
#include <vector>

namespace tracelens {
namespace {

// Writes events as a hook does, with a counter for a clock.
struct Process {
  struct Writer {
    SoloCounts counts{};
    uint64_t stamp = 0;
  };

  // Returns whether the event got a stamp of its own.
  bool record(Writer& writer) {
    if (solo.is(&writer.counts) && Solo::skips_stamp(writer.counts)) return false;
    writer.stamp = solo.stamp(writer.counts, true, [&] { return ++clock; });
    return true;
  }

  Solo solo{};
  std::atomic<uint64_t> clock = 0;
};

TEST(Solo, ALoneThreadSeldomStampsAndStampsAgainAfterAnother) {
  Process process;
  Process::Writer busy;
  Process::Writer other;
  int stamps = 0;
  for (int event = 0; event < 100'000; ++event) stamps += process.record(busy) ? 1 : 0;
  EXPECT_LT(stamps, 1100);
  EXPECT_TRUE(process.record(other));
  EXPECT_TRUE(process.record(busy));
  EXPECT_GT(busy.stamp, other.stamp);
}

// A mutex stands for a block that threads pass to each other. They also make events of their own in between.
TEST(Solo, AnEventIsStampedLaterThanAnotherThreadsThatItFollowsFrom) {
  Process process;
  std::mutex block;
  const Process::Writer* last_holder = nullptr;
  uint64_t last_stamp = 0;
  int out_of_order = 0;
  int handovers = 0;
  std::atomic<int> unstamped = 0;
  std::vector<Process::Writer> writers(3);
  const auto work = [&](Process::Writer& writer, unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 1500; ++round) {
      for (unsigned left = random() % 600; left > 0; --left) unstamped += process.record(writer) ? 0 : 1;
      {
        const std::lock_guard lock(block);
        process.record(writer);
        if (std::exchange(last_holder, &writer) != &writer) {
          ++handovers;
          out_of_order += writer.stamp > last_stamp ? 0 : 1;
        }
        last_stamp = writer.stamp;
      }
      std::this_thread::yield();
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(writers.size());
    for (Process::Writer& writer : writers) threads.emplace_back(work, std::ref(writer), threads.size());
  }
  EXPECT_EQ(out_of_order, 0);
  EXPECT_GE(handovers, 3);
  EXPECT_GT(unstamped, 0);
}

}  // namespace
}  // namespace tracelens
