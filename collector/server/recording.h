// All that is known of a run: the processes that are being traced, those that have ended, and what they share.
#pragma once

#include <list>

#include "collector/inspect/inspector.h"
#include "collector/server/collect.h"
#include "collector/server/live_process.h"
#include "collector/server/options.h"
#include "collector/symbols/symbolizer.h"

namespace tracelens::server {

class Recording {
 public:
  // Starts to admit processes. Throws UserError.
  Recording(const Options& options, const Launch& first, Starter starter);

  Acceptor& acceptor() { return acceptor_; }
  decode::SharedState& shared() { return shared_; }
  ProcessTree& tree() { return tree_; }
  const std::list<std::shared_ptr<LiveProcess>>& live() const { return live_; }
  uint64_t elapsed_ns() const { return shared_.clock.elapsed_ns(); }

  // Takes in the arrivals and departures that the acceptor has seen.
  void take_events();
  std::vector<Request> take_requests() { return std::exchange(requests_, {}); }
  // Reads every ring, and returns whether one was filling up.
  bool drain();
  // The slower chores, every few milliseconds.
  void tend(uint64_t time_ns);
  // Takes in every end that has happened by now, though the acceptor may not have told of it yet.
  void catch_up();
  // Also waits a moment for children that were forked and have not joined: a profile without them would pass for whole.
  void catch_up_with_children();

  // For the whole process tree, and for good: it ends a delay too.
  void set_paused(bool paused);
  // The first program may have failed to start, and only its starter can tell that from an end.
  void note_starter_gone() { has_starter_ = false; }
  bool has_starter() const { return has_starter_; }
  bool is_first(const LiveProcess& process) const { return process.handle()->pid() == first_pid_ && !first_has_ended_; }
  // It is the first process of the container that the collector is in.
  bool ends_with_first() const { return first_pid_ == 1; }
  bool first_has_ended() const { return first_has_ended_; }
  void note_first_status(int wait_status) { tree_.note_status(first_pid_, wait_status, std::nullopt, UINT64_MAX); }
  size_t count_running() const;
  // When a process last sent anything, or was exiting.
  uint64_t last_activity_ns() const;
  // Whether no process is left, and none is likely to come.
  bool is_over(uint64_t time_ns);

  // Whether a child has been made that has not yet joined.
  bool expects_children() const;
  // Whether a profile would differ from the one of the last call.
  bool take_changed();
  void note_change() { has_changed_ = true; }
  // In describe.cpp. The symbolizer must get shared().locations' news with it.
  symbols::UnnamedProfile describe();

 private:
  void admit(Arrival arrival);
  void end(const Handle& handle, bool by_exec);

  const int64_t first_pid_;
  const int64_t start_unix_ms_;
  patch::Patcher patcher_;
  decode::SharedState shared_;
  Acceptor acceptor_;
  ProcessTree tree_;
  std::list<std::shared_ptr<LiveProcess>> live_;
  inspect::Inspector inspector_;
  std::map<uint32_t, std::shared_ptr<jit::RuntimeWatcher>> ended_runtimes_;
  std::vector<Request> requests_;
  uint64_t last_read_ns_ = 0;
  uint64_t lost_events_ = 0;  // Of ended processes.
  std::optional<uint64_t> resume_at_ns_;
  std::optional<uint64_t> empty_since_ns_;
  size_t running_at_last_change_ = 0;
  bool has_starter_ = true;
  bool first_has_ended_ = false;
  bool has_changed_ = true;
  bool has_warned_of_pause_ = false;
};

}  // namespace tracelens::server
