// Holds all of a process's threads still: by ptrace where that is allowed, and otherwise by a signal.
#pragma once

#include <memory>

#include "collector/inspect/inspect.h"

namespace tracelens::inspect {

// The threads go on when this is destroyed, unless the process is exiting. Then the destructor may wait for its end.
class StopTheWorld {
 public:
  // `subject.state` is not used, and may be changing. `is_bad_moment` is asked once all threads stand still, unless it
  // would harm them to go on. It must not throw.
  StopTheWorld(const Subject& subject, bool is_at_exit, const std::function<bool()>& is_bad_moment);
  ~StopTheWorld();

  // Why some thread could not be stopped.
  const std::optional<Undetermined>& failure() const { return failure_; }
  const std::vector<Thread>& threads() const { return threads_; }
  // It was a bad moment. The threads go on when this is destroyed, even if the process is exiting.
  bool is_called_off() const { return is_called_off_; }
  // Whether they have all stood still until now.
  bool has_held() const;

 private:
  struct Means;
  void stop(const Subject& subject, bool is_at_exit, const std::function<bool()>& is_bad_moment);

  std::unique_ptr<Means> means_;
  std::vector<Thread> threads_;
  std::optional<Undetermined> failure_;
  bool is_called_off_ = false;
};

}  // namespace tracelens::inspect
