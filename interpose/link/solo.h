// Events of different threads are ordered by timestamps, and reading the clock costs as much as the rest of a hook.
//
// So a lane that has had the process to itself for a while becomes solo, and its events share its latest stamp. Any
// other lane revokes that before its own event can be seen, so whatever follows from that event is stamped afresh.
#pragma once

#include <atomic>
#include <cstdint>

namespace tracelens {

// A lane's side. Valid when all its bytes are zero.
struct SoloCounts {
  int32_t events_until_stamp;
  uint32_t stamps_in_a_row;
  bool is_alone;  // At its latest stamp.
};

// The process's side. Valid when all its bytes are zero.
class Solo {
 public:
  static constexpr uint32_t kStampsBeforeSolo = 256;
  static constexpr int32_t kEventsPerStamp = 128;  // For the timeline.

  // It does not read `lane`, which may be null or gone.
  [[gnu::always_inline]] bool is(const SoloCounts* lane) const {
    return lane == lane_.load(std::memory_order_relaxed) && lane != nullptr;
  }
  // For the solo lane: whether this event can go without a stamp.
  [[gnu::always_inline]] static bool skips_stamp(SoloCounts& lane) { return --lane.events_until_stamp > 0; }

  // Returns what `read_clock` gives. `may_be_solo` is false where every event needs its own stamp.
  template <class ReadClock>
  auto stamp(SoloCounts& lane, bool may_be_solo, ReadClock read_clock) {
    if (++lane.stamps_in_a_row >= kStampsBeforeSolo && may_be_solo) {
      lane.stamps_in_a_row = 0;
      // A full barrier: the stamp below is later than that of any event which missed this store.
      if (!is(&lane)) lane_.exchange(&lane);
    }
    const auto time = read_clock();
    const SoloCounts* solo = lane_.load(std::memory_order_relaxed);
    if (solo != nullptr && solo != &lane) revoke();
    lane.is_alone = solo == &lane;
    lane.events_until_stamp = kEventsPerStamp;
    return time;
  }

  void revoke() { lane_.store(nullptr); }

 private:
  std::atomic<const SoloCounts*> lane_;
};

}  // namespace tracelens
