// Asking the collector of a running process for something. Every failure is a UserError.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "base/error.h"
#include "collector/profile/live_view.h"
#include "collector/profile/profile.h"
#include "interpose/protocol/control.h"

namespace tracelens::launch {

// How a traced process is known to its collector, whatever the asker's pid namespace.
struct TracedProcess {
  int64_t pid = 0;
  int64_t own_pid = 0;
  uint64_t rings_inode = 0;  // 0 if its memory map cannot be read.
  std::string session_name;
  uint64_t start_ticks = 0;
};

class NotTraced : public UserError {
 public:
  using UserError::UserError;
};

// The collector cannot be reached, or has hung up without an answer.
class CollectorGone : public UserError {
 public:
  using UserError::UserError;
};

// Throws NotTraced for a process that exists, and that no collector is known to trace.
TracedProcess find_traced_process(int64_t pid);
// Nothing if `attach` would have to begin a session. `dead_session` then names one whose collector has gone, if any.
std::optional<TracedProcess> find_live_session(int64_t pid, std::string& dead_session);
bool is_known_to_collector(const TracedProcess& process);
// Likewise, but after an exec `process` becomes the new program, once that has joined.
bool is_still_traced(TracedProcess& process);
// Fills in the name of the collector that knows the process. Only those that run as our user or as root are asked.
std::optional<TracedProcess> ask_each_collector(TracedProcess process, const std::set<std::string>& session_names);
// From a word that the user typed.
int64_t parse_pid(const std::string& text);

// A profile of that process alone, as it stands. `verb` is snapshot, scan or holders.
profile::Profile take_snapshot(const TracedProcess& process, protocol::Verb verb);
// What `top` shows. The query may name any process of the same run.
profile::LiveView take_live_view(const TracedProcess& process, const profile::LiveQuery& query);
// For all the processes that share its profile. Returns how many there are.
uint64_t set_paused(const TracedProcess& process, bool paused);
bool is_paused(const TracedProcess& process);  // False also if its collector does not answer.
bool is_ending(const TracedProcess& process);  // True also if it does not answer.
// Returns the profile's path, or nothing if the session is not one of `attach`. It is then paused.
std::string detach(const TracedProcess& process);

}  // namespace tracelens::launch
