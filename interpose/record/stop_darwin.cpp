// Leaks are not determined on macOS, so no thread is ever stopped.
#include "interpose/record/stop.h"

namespace tracelens {

void listen_for_stops() {}
void prepare_for_stops() {}
void note_small_stack() {}
void park_crashing_threads() {}
ExecUnderWay::ExecUnderWay() { static_cast<void>(board_); }
ExecUnderWay::~ExecUnderWay() = default;

}  // namespace tracelens
