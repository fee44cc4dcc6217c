#include "interpose/platform/interrupted_call_linux.h"

namespace tracelens::platform {

// The collector does not signal a thread that it sees in a transfer.
void finish_cut_transfer(const SignalContext& /*context*/, long /*call*/) {}

}  // namespace tracelens::platform
