#include "collector/platform/service.h"

namespace tracelens::platform {

void step_aside_in_service() {}

}  // namespace tracelens::platform
