// Stops threads as a debugger does. That needs no stack, signal or system call of theirs.
#pragma once

#include <future>

#include "collector/inspect/thread_list.h"
#include "collector/platform/thread.h"

namespace tracelens::inspect {

// The kernel ties a stopped thread to the thread that stopped it, and lets it go when that one ends. So this has a
// thread of its own, which is also free to let the process's parent have the dead threads at once.
class PtraceStop {
 public:
  PtraceStop(const ThreadList& list, const protocol::StopBoard& board, bool is_for_good)
      : list_(list), board_(board), is_for_good_(is_for_good) {}
  // Lets them go on, or waits for their end if they are stopped for good.
  ~PtraceStop() { release_.set_value(); }

  // Adds each thread that is not among `threads` yet. False, with none added, if ptrace is not allowed.
  // If `calls_off` says so once they all stand still, the stop is not for good after all. Throws Undetermined.
  bool stop_others(std::vector<Thread>& threads, const std::function<bool()>& calls_off);

 private:
  void hold(const std::vector<Thread>& known, const std::function<bool()>& calls_off);

  const ThreadList& list_;  // Only until stop_others() returns.
  const protocol::StopBoard& board_;
  bool is_for_good_;
  std::promise<std::optional<std::vector<Thread>>> stopped_;
  std::promise<void> release_;
  std::optional<platform::Thread> tracer_;
};

}  // namespace tracelens::inspect
