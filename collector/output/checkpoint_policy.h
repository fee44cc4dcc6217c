// When a running program's profile is written again.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tracelens::output {

// Times count from the collector's start.
class CheckpointPolicy {
 public:
  static constexpr uint64_t kFirstNs = 2'000'000'000;
  static constexpr uint64_t kGapNs = 3'000'000'000;

  // What the thread that writes is doing.
  struct Writer {
    bool is_busy = false;
    uint64_t last_write_took_ns = 0;
  };

  // If it returns true, the caller is taken to write one now.
  bool take_turn(uint64_t time_ns, Writer writer) {
    // However large the profile, writing it takes at most a third of a core.
    const uint64_t due_ns = last_ns_ == 0 ? kFirstNs : last_ns_ + std::max(kGapNs, 3 * writer.last_write_took_ns);
    if (time_ns < due_ns || writer.is_busy) return false;
    last_ns_ = time_ns;
    return true;
  }

 private:
  uint64_t last_ns_ = 0;
};

}  // namespace tracelens::output
