// The descriptors that one process has opened and not closed.
//
// A close is recorded after it returns, and by then another thread may have been given the same number. So a close
// applies only to an opening that had returned when the close began.
#pragma once

#include <map>

#include "base/descriptor.h"
#include "collector/profile/string_table.h"
#include "collector/track/site_key.h"
#include "interpose/protocol/call_effects.h"

namespace tracelens::track {

class DescriptorTracker {
 public:
  // `texts` holds the call's arguments alone.
  void add(SiteKey key, const protocol::CallRecord& call, const protocol::CallEffects& effects, std::string_view texts);

  // Compares the list with the process, whose folder in /proc this is: a bare system call, io_uring or libc itself
  // can close a descriptor past every hook. Does nothing if the process has ended or may not be looked at.
  void check(const Descriptor& process_folder);

  void describe(profile::Process& process, profile::StringTable& strings) const;

 private:
  enum class Finding : uint8_t { none, open, gone };

  struct Opening {
    SiteKey key;
    protocol::Ticks returned{};
    protocol::FileId file;
    std::string target;
    Finding finding = Finding::none;
  };

  void close(const protocol::CallEffects& effects);
  std::string target_of(protocol::Function function, const protocol::CallRecord& call, std::string_view texts) const;
  std::string known_target(protocol::Word descriptor) const;

  std::map<int, Opening> open_;
  std::map<int, uint64_t> closes_owed_;  // How often a number was given out again with no word of its close yet.
};

// What each of these descriptors is open on now, or nothing for one that is closed. Empty if there is no telling.
std::vector<std::optional<protocol::FileId>> look_at_descriptors(const Descriptor& process_folder,
                                                                 const std::vector<int>& descriptors);

}  // namespace tracelens::track
