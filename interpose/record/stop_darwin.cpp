// Leaks are not determined on macOS, so no thread is ever stopped.
#include "interpose/record/stop.h"

namespace tracelens {

void listen_for_stops() {}
protocol::StoppedThread describe_this_thread() { return {}; }
ExecUnderWay::ExecUnderWay() { static_cast<void>(board_); }
ExecUnderWay::~ExecUnderWay() = default;

}  // namespace tracelens
