// The process's side of a leak scan: its threads stand still when the collector asks. See protocol/stop.h.
#pragma once

#include "interpose/protocol/stop.h"

namespace tracelens {

// Puts the handler in front of libc's own, which libc installs late: call it again whenever that may have happened.
void listen_for_stops();

// Tells the collector what it needs in order to stop this process's threads. Call it on joining, and whenever a seccomp
// filter is about to be installed.
void prepare_for_stops();

// The process has a stack on which the signal's frame might not fit.
void note_small_stack();

// At exit: a thread that crashes on a destroyed global before the collector has stopped it just waits for the end.
void park_crashing_threads();

// While one lives, the collector sends no signal.
class ExecUnderWay {
 public:
  ExecUnderWay();
  ExecUnderWay(const ExecUnderWay&) = delete;
  ~ExecUnderWay();

 private:
  protocol::StopBoard* board_ = nullptr;
};

}  // namespace tracelens
