// Finds a thread of the target that is at a safe point, and sends it into the stub.
//
// One write of the thread's registers does that. If we die before it, the thread goes on as it was, and if we die after
// it, the thread finds its way back alone. No other thread is stopped.
#pragma once

#include <chrono>

#include "cli/inject/sandbox.h"
#include "cli/inject/stub.h"
#include "interpose/protocol/attach.h"

namespace tracelens::inject {

using Deadline = std::chrono::steady_clock::time_point;

// `errand` is the frame as far as it does not depend on the thread. Returns the call that the thread will go on with,
// or nothing if the target has become another program. Throws a refusal, also if no thread is suitable in time.
std::optional<protocol::InterruptedCall> borrow_thread(const Target& target, Sandbox& sandbox, StubFrame errand,
                                                       Deadline deadline);

}  // namespace tracelens::inject
