// What a program says through tracelens.h, and when snapshots were taken of it.
#pragma once

#include <deque>

#include "collector/profile/profile.h"
#include "collector/track/site_key.h"
#include "interpose/protocol/records.h"

namespace tracelens::decode {

struct ProcessState;

struct PoolEvent {
  protocol::PoolAction action;
  uint64_t pool;
  uint64_t block;
  uint64_t size;
  profile::StackId stack;  // In the heap's tree.
  uint32_t thread;
  bool is_ignored;  // The thread's blocks are not to count as leaked.
};

class Annotations {
 public:
  static constexpr size_t kMaxMarks = 4096;

  void apply(const PoolEvent& event, ProcessState& state);
  void add_mark(uint64_t time_ns, std::string_view label, ProcessState& state);
  void add_snapshot(uint64_t time_ns);
  void describe(profile::Process& process) const;

 private:
  std::deque<profile::Mark> marks_;
  std::deque<uint64_t> snapshots_ns_;
  bool has_dropped_marks_ = false;
  uint32_t misuses_told_ = 0;  // A bit for each kind in each function.
};

}  // namespace tracelens::decode
