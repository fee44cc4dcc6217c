// Applies the records of one process's rings in the order in which they happened.
//
// A free is published before the real call, and an allocation after it. So whatever an event depends on is already
// published when that event is stamped, and all that is older than a reading of the clock can be merged as soon as
// the heads have been read after it. No idle thread is ever waited for. read_heads() covers events that share a stamp.
#pragma once

#include <deque>

#include "collector/decode/ring_stream.h"

namespace tracelens::decode {

class RingMerger {
 public:
  static constexpr protocol::Ticks kEverything{UINT64_MAX};

  struct Progress {
    bool has_read = false;
    bool is_behind = false;  // Some ring was filling up.
  };

  explicit RingMerger(ProcessState& state) : state_(state) {
    state.heap.churn().set_test_for_stamp([this] { return reading_ == nullptr || reading_->is_at_stamp(); });
  }
  RingMerger(const RingMerger&) = delete;

  // In the order of their numbers. Do it after reading the clock, and before merging.
  void add_ring(protocol::Ring ring) { streams_.emplace_back(ring, state_); }
  std::deque<RingStream>& streams() { return streams_; }

  // Throws DamagedRing.
  Progress merge_until(protocol::Ticks horizon);

 private:
  struct Waiting {
    protocol::Ticks time;
    RingStream* stream;
  };

  void read_heads(protocol::Ticks horizon);
  void sift_down();

  ProcessState& state_;
  std::deque<RingStream> streams_;
  std::vector<Waiting> waiting_;  // A heap, earliest first.
  protocol::Ticks last_horizon_{};
  const RingStream* reading_ = nullptr;
};

}  // namespace tracelens::decode
