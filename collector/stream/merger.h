// Applies the records of one process's rings in the order in which they happened.
//
// A free is published before the real call, and an allocation after it. So whatever an event depends on is already
// published when that event is stamped, and all that is older than a reading of the clock can be merged as soon as
// the heads have been read after it. No idle thread is ever waited for. read_heads() covers events that share a stamp.
#pragma once

#include <deque>

#include "collector/stream/ring_stream.h"

namespace tracelens::stream {

class Merger {
 public:
  static constexpr wire::Ticks kEverything{UINT64_MAX};

  struct Progress {
    bool has_read = false;
    bool is_behind = false;  // Some ring was filling up.
  };

  explicit Merger(Ledger& ledger) : ledger_(ledger) {}

  // In the order of their numbers. Do it after reading the clock, and before merging.
  void add_ring(wire::Ring ring) { streams_.emplace_back(ring, ledger_); }
  std::deque<RingStream>& streams() { return streams_; }

  // Throws DamagedRing.
  Progress merge_until(wire::Ticks horizon);

 private:
  struct Waiting {
    wire::Ticks time;
    RingStream* stream;
  };

  void read_heads(wire::Ticks horizon);
  void sift_down();

  Ledger& ledger_;
  std::deque<RingStream> streams_;
  std::vector<Waiting> waiting_;  // A heap, earliest first.
  wire::Ticks last_horizon_{};
};

}  // namespace tracelens::stream
