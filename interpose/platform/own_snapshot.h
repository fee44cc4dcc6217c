// A snapshot that the program asks for itself.
#pragma once

#include "interpose/platform/transport.h"

namespace tracelens::platform {

// The program writes the file, so the path means what it means there, and no rights of the collector are used.
// Returns 0, or an errno value.
int write_own_snapshot(const CollectorAddress& collector, const protocol::ControlRequest& request, const char* path);

}  // namespace tracelens::platform
