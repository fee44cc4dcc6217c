#include "interpose/platform/late_loading.h"

namespace tracelens::platform {

bool is_behind_libc() { return false; }

}  // namespace tracelens::platform
