#pragma once

#include "interpose/protocol/clock.h"

namespace tracelens::decode {

// Turns the rings' ticks into nanoseconds since the session began, at the rate measured so far.
class Clock {
 public:
  explicit Clock(bool use_os_clock) {
    settings_.use_os_clock = use_os_clock;
    origin_ns_ = protocol::monotonic_ns();
    settings_.origin_ticks = static_cast<uint64_t>(protocol::now(settings_));
  }

  uint64_t origin_ticks() const { return settings_.origin_ticks; }
  uint64_t elapsed_ns() const { return protocol::monotonic_ns() - origin_ns_; }  // Safe on any thread.
  protocol::Ticks now() const { return protocol::now(settings_); }

  // Reads the time, and refines the rate with it.
  protocol::Ticks calibrate() {
    constexpr uint64_t kLongestReadingNs = 2000;
    const uint64_t before_ns = elapsed_ns();
    const protocol::Ticks ticks = now();
    if (elapsed_ns() - before_ns <= kLongestReadingNs + before_ns / 1000 && ticks != protocol::Ticks{}) {
      ns_per_tick_ = static_cast<double>(before_ns) / static_cast<double>(ticks);
    }
    return ticks;
  }

  // Ticks from the program's memory may be anything.
  uint64_t to_ns(protocol::Ticks ticks) const {
    const auto bounded = static_cast<int64_t>(static_cast<uint64_t>(ticks) & ~uint64_t{0} >> 3);
    const double ns = static_cast<double>(bounded) * ns_per_tick_;
    return static_cast<int64_t>(ns < 0x1p62 ? ns : 0x1p62);
  }

 private:
  protocol::Settings settings_{};
  uint64_t origin_ns_;
  double ns_per_tick_ = 0;
};

}  // namespace tracelens::decode
