// The calls of one process, by site.
#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <string_view>

#include "collector/track/descriptor_tracker.h"

namespace tracelens::track {

// The figures in `record` come from the program's memory, and may be anything.
struct CallEvent {
  SiteKey key;
  uint64_t time_ns = 0;  // Of its return.
  uint64_t duration_ns = 0;
  protocol::CallRecord record{};
  std::string_view texts;

  // Not for a function that its hook jumps to, or an exec that worked. Heap functions are seen, but not timed.
  bool end_is_seen() const {
    return record.duration_ticks != 0 || protocol::info(key.function()).group == protocol::Group::heap;
  }
};

// "ENOENT"
std::string failure_name(protocol::Word error);

class CallTracker {
 public:
  void add(const CallEvent& call);
  void describe(profile::Process& process, profile::StringTable& strings) const;
  DescriptorTracker& descriptors() { return descriptors_; }

 private:
  struct Site {
    SiteKey key;
    profile::CallSite figures;
    std::map<protocol::Word, uint64_t> errors;
  };

  std::vector<Site> sites_;
  tsl::robin_pg_map<uint64_t, size_t> position_of_key_;  // Of prime size, as keys differ mostly in their high bits.
  DescriptorTracker descriptors_;
};

}  // namespace tracelens::track
