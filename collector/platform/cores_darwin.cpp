#include "collector/platform/cores.h"

namespace tracelens::platform {

void move_off_this_core(pthread_t /*thread*/) {}
bool waits_for_this_core(const ProcessView& /*view*/) { return false; }

}  // namespace tracelens::platform
