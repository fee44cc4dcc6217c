#pragma once

#include <pthread.h>

#include <functional>

namespace tracelens::platform {

// Like std::thread, whose stack would follow the program's `ulimit -s`, and which says little when it cannot start.
class Thread {
 public:
  explicit Thread(std::function<void()> work, size_t stack_bytes = size_t{1} << 20);  // Throws UserError.
  Thread(const Thread&) = delete;
  ~Thread();  // Waits for it to end.

  // For a thread whose work is to run beside the caller's, and is soon over.
  void move_to_other_core() const;

 private:
  std::function<void()> work_;
  pthread_t thread_{};
};

}  // namespace tracelens::platform
