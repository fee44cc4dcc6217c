// A recording of a process that was already running. Its options come from the environment, as those of `run` do.
#pragma once

#include <optional>

#include "cli/inject/inject.h"
#include "cli/launch/channel.h"
#include "cli/launch/collector_link.h"
#include "cli/launch/control.h"

namespace tracelens::launch {

class Attachment {
 public:
  // Returns once the process is being recorded. `last_look` is snapshot, scan or holders. `dead_session` is from
  // NotTraced. Throws UserError, and then the process is as it was.
  Attachment(int64_t pid, protocol::Verb last_look, const Summarize& summarize, const std::string& dead_session = "");
  Attachment(const Attachment&) = delete;
  // Detaches, if that has not been done. So does the collector by itself if this process dies.
  ~Attachment();

  // Becomes readable when the recording has ended by itself: through `detach`, or with the program.
  int descriptor() const { return collector_->descriptor(); }

  // Waits for the profile. `on_wait` is called if that takes long.
  Outcome detach(const std::function<void()>& on_wait = [] {});

 private:
  const int64_t pid_;
  inject::Injector injector_;
  std::optional<CollectorLink> collector_;
};

// A paused run records for as long as this lives. A helper process pauses it again, also if this one is killed.
class Resumption {
 public:
  explicit Resumption(const TracedProcess& process);  // Throws UserError.
  Resumption(const Resumption&) = delete;
  ~Resumption();  // Waits until the run is paused.

 private:
  Channel channel_;
  pid_t helper_ = 0;
};

}  // namespace tracelens::launch
