#include "collector/server/process_tree.h"

#include <gtest/gtest.h>

#include <csignal>

namespace tracelens::server {
namespace {

using profile::Ending;

constexpr int exited_with(int status) { return status << 8; }

// The clock moves on by a millisecond at each step. No system has pids this large.
class ProcessTreeTest : public testing::Test {
 protected:
  static constexpr int64_t kParent = 900'000'001;
  static constexpr int64_t kChild = 900'000'002;

  uint64_t tick() { return time_ns += 1'000'000; }

  uint32_t join(int64_t pid, std::optional<uint32_t> forked_from = {}, bool by_exec = false) {
    tree.add({.entry = next_entry,
              .pid = pid,
              .by_exec = by_exec,
              .forked_from = forked_from,
              .time_ns = tick(),
              .command = {"program" + std::to_string(next_entry)}});
    return next_entry++;
  }

  void end(uint32_t entry, std::optional<int> exit_status = {}) {
    tree.end(entry, false, std::nullopt, exit_status, tick());
    tree[entry].end_ns = time_ns;
    tree.count_memory(entry);
  }

  profile::Profile described() const {
    profile::Profile profile;
    tree.describe(profile);
    return profile;
  }

  ProcessTree tree;
  uint64_t time_ns = 0;
  uint32_t next_entry = 0;
  const uint32_t parent = join(kParent);
};

TEST_F(ProcessTreeTest, AForkKeepsTheCommandAndAnExecTheParent) {
  const uint32_t child = join(kChild, parent);
  tree.end(child, true, std::nullopt, std::nullopt, tick());
  join(kChild, std::nullopt, true);
  const std::vector<profile::Process> processes = described().processes;
  ASSERT_EQ(processes.size(), 3U);
  EXPECT_EQ(processes[1].command, processes[0].command);
  EXPECT_EQ(processes[1].ending, Ending::exec);
  EXPECT_EQ(processes[2].parent, 1U);
  EXPECT_EQ(processes[2].parent_pid, kParent);
}

TEST_F(ProcessTreeTest, AParentsWaitTellsTheSignalWhicheverIsReadFirst) {
  const uint32_t early = join(kChild, parent);
  tree.note_status(kChild, SIGSEGV, parent, tick());
  end(early);
  const uint32_t late = join(kChild + 1, parent);
  end(late);
  EXPECT_EQ(tree[late].ending, Ending::unknown);
  tree.note_status(kChild + 1, SIGSEGV, parent, tick());
  for (const uint32_t child : {early, late}) {
    EXPECT_EQ(tree[child].ending, Ending::killed);
    EXPECT_EQ(tree[child].status, SIGSEGV);
  }
}

TEST_F(ProcessTreeTest, AStatusGoesToTheProcessThatHadThePidAtTheTime) {
  const uint32_t first = join(kChild, parent);
  end(first);
  const uint64_t waited_ns = tick();
  const uint32_t second = join(kChild, parent);
  end(second, 0);
  tree.note_status(kChild, SIGKILL, parent, waited_ns);
  EXPECT_EQ(tree[first].ending, Ending::killed);
  EXPECT_EQ(tree[second].ending, Ending::exited);
}

TEST_F(ProcessTreeTest, AProgramThatNeverJoinsGetsAnEntryWithItsStatus) {
  tree.expect({kChild, parent, tick(), "/no/such/program", {"program"}});
  tree.note_status(kChild, exited_with(3), parent, tick());
  EXPECT_EQ(tree.pending_launches(), 1U);
  tree.settle_launches({kChild}, tick());
  const profile::Process untraced = described().processes.back();
  EXPECT_FALSE(untraced.untraced.empty());
  EXPECT_EQ(untraced.status, 3);
  EXPECT_EQ(untraced.parent, 0U);
  EXPECT_EQ(tree.pending_launches(), 0U);
}

TEST_F(ProcessTreeTest, ASpawnThatIsReadAfterItsChildHasJoinedNamesTheParent) {
  const uint64_t spawned_ns = tick();
  const uint32_t child = join(kChild);
  tree.expect({kChild, parent, spawned_ns, "program", {}});
  EXPECT_EQ(tree.pending_launches(), 0U);
  EXPECT_EQ(tree[child].parent, parent);
}

TEST_F(ProcessTreeTest, ForgettingSparesTheFirstTheLatestAndTheKilled) {
  for (int64_t number = 0; number < 100; ++number) {
    end(join(kChild + number, parent), 0);
    if (number == 3) tree.note_status(kChild + number, SIGABRT, parent, tick());
  }
  const size_t before = tree.memory();
  tree.forget_some();
  const profile::Profile profile = described();
  EXPECT_EQ(profile.processes.size(), 51U);
  EXPECT_LT(tree.memory(), before * 6 / 10);
  EXPECT_FALSE(profile.complete);
  EXPECT_EQ(profile.notices.back().code, profile::notice::kLeftOut);
  EXPECT_EQ(profile.processes[1].pid, kChild + 3);
  EXPECT_EQ(profile.processes.back().pid, kChild + 99);
}

TEST_F(ProcessTreeTest, OnlyAChangeIsAChange) {
  const uint32_t child = join(kChild, parent);
  end(child, 4);
  EXPECT_TRUE(tree.take_changed());
  tree.note_status(kChild, exited_with(4), parent, tick());
  EXPECT_FALSE(tree.take_changed());
}

}  // namespace
}  // namespace tracelens::server
