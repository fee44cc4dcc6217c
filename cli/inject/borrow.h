// Finds a thread of the target that is at a safe point, and sends it into the stub.
//
// One write of the thread's registers does that. If we die before it, the thread goes on as it was, and if we die after
// it, the thread finds its way back alone. No other thread is stopped.
#pragma once

#include <chrono>

#include "cli/inject/sandbox.h"
#include "cli/inject/stub.h"

namespace tracelens::inject {

struct Deadline {
  explicit Deadline(std::chrono::milliseconds patience)
      : usual(std::chrono::steady_clock::now() + patience), for_starved_thread(usual + 5 * patience) {}

  std::chrono::steady_clock::time_point usual;
  // On a busy machine, a thread that wants to run may have come no further between two looks at it.
  std::chrono::steady_clock::time_point for_starved_thread;
};

// `errand` is the frame as far as it does not depend on the thread. False if the target has become another program.
// Throws a refusal, also if no thread is suitable in time.
bool borrow_thread(const Target& target, Sandbox& sandbox, StubFrame errand, Deadline deadline);

}  // namespace tracelens::inject
