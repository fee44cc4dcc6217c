// The process's side of a leak scan: its threads stand still when the collector asks. See protocol/stop.h.
#pragma once

#include "interpose/protocol/stop.h"

namespace tracelens {

// Puts the handler in front of libc's own, which libc installs late: call it again whenever that may have happened.
void listen_for_stops();

// The calling thread, but for its stack pointer and registers.
protocol::StoppedThread describe_this_thread();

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
