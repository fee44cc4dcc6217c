#include <gtest/gtest.h>

#include "collector/output/checkpoint_policy.h"
#include "collector/server/budget_policy.h"

namespace tracelens::server {
namespace {

using output::CheckpointPolicy;

constexpr uint64_t kSecond = 1'000'000'000;
constexpr uint64_t kMebibyte = 1 << 20;

// The seconds of a minute at which a checkpoint starts, if each takes so long to write.
std::vector<uint64_t> checkpoints_in_a_minute(uint64_t write_ns) {
  CheckpointPolicy policy;
  std::vector<uint64_t> seconds;
  uint64_t busy_until_ns = 0;
  for (uint64_t time_ns = 0; time_ns <= 60 * kSecond; time_ns += kSecond / 10) {
    const bool is_busy = time_ns < busy_until_ns;
    if (!policy.take_turn(time_ns, {is_busy, seconds.empty() || is_busy ? 0 : write_ns})) continue;
    seconds.push_back(time_ns / kSecond);
    busy_until_ns = time_ns + write_ns;
  }
  return seconds;
}

TEST(CheckpointPolicy, ComesAfterTwoSecondsAndThenEveryThree) {
  const std::vector<uint64_t> seconds = checkpoints_in_a_minute(kSecond / 100);
  ASSERT_EQ(seconds.size(), 20U);
  for (size_t number = 0; number < seconds.size(); ++number) EXPECT_EQ(seconds[number], 2 + 3 * number);
}

TEST(CheckpointPolicy, WritingTakesAThirdOfTheTimeAtMost) {
  EXPECT_EQ(checkpoints_in_a_minute(6 * kSecond), (std::vector<uint64_t>{2, 20, 38, 56}));
}

TEST(CheckpointPolicy, ABusyWriterDelaysItAndDoesNotCancelIt) {
  CheckpointPolicy policy;
  EXPECT_FALSE(policy.take_turn(2 * kSecond, {.is_busy = true}));
  EXPECT_TRUE(policy.take_turn(2 * kSecond + 1, {}));
}

TEST(BudgetPolicy, FoldsWhenStacksAndTheirCopiesWouldPassWhatBlocksLeave) {
  BudgetPolicy policy(120 * kMebibyte);
  EXPECT_FALSE(policy.decide(40 * kMebibyte, 0).folds);
  EXPECT_FALSE(policy.decide(20 * kMebibyte, 60 * kMebibyte).folds);
  EXPECT_TRUE(policy.decide(21 * kMebibyte, 60 * kMebibyte).folds);
}

TEST(BudgetPolicy, StacksKeepAQuarterHoweverManyBlocksThereAre) {
  BudgetPolicy policy(120 * kMebibyte);
  EXPECT_FALSE(policy.decide(10 * kMebibyte, 500 * kMebibyte).folds);
  EXPECT_TRUE(policy.decide(11 * kMebibyte, 500 * kMebibyte).folds);
}

TEST(BudgetPolicy, AFoldThatGainedNothingIsNotRepeatedUntilStacksHaveGrown) {
  BudgetPolicy policy(120 * kMebibyte);
  EXPECT_TRUE(policy.decide(80 * kMebibyte, 0).folds);
  EXPECT_FALSE(policy.decide(80 * kMebibyte, 0).folds);
  EXPECT_FALSE(policy.decide(100 * kMebibyte, 0).folds);
  EXPECT_TRUE(policy.decide(101 * kMebibyte, 0).folds);
}

TEST(BudgetPolicy, WarnsOfEachThingOnce) {
  BudgetPolicy policy(120 * kMebibyte);
  const BudgetPolicy::Decision first = policy.decide(50 * kMebibyte, 121 * kMebibyte);
  policy.decide(kMebibyte, 121 * kMebibyte);
  const BudgetPolicy::Decision later = policy.decide(50 * kMebibyte, 121 * kMebibyte);
  EXPECT_TRUE(first.warns_of_blocks && first.warns_of_folding);
  EXPECT_TRUE(later.folds);
  EXPECT_FALSE(later.warns_of_blocks || later.warns_of_folding);
}

TEST(BudgetPolicy, EndedProcessesMayTakeASixth) {
  const BudgetPolicy policy(120 * kMebibyte);
  EXPECT_FALSE(policy.has_too_many_processes(20 * kMebibyte));
  EXPECT_TRUE(policy.has_too_many_processes(20 * kMebibyte + 1));
}

}  // namespace
}  // namespace tracelens::server
