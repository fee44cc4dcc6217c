#include "collector/platform/namespaces.h"

namespace tracelens::platform {

std::vector<std::string> command_of(int64_t /*pid*/) { return {"program"}; }

bool is_listening_beside(int64_t /*pid*/, const std::string& /*name*/) { return false; }

Descriptor listen_beside(int64_t /*pid*/, const std::string& /*name*/) { return {}; }

}  // namespace tracelens::platform
