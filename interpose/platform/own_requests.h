// What a traced process asks of its own collector.
#pragma once

#include "interpose/platform/transport.h"

namespace tracelens::platform {

// Waits for the answer. Returns 0, or an errno value.
int ask_collector(const CollectorAddress& collector, const protocol::ControlRequest& request);

// The program writes the file, so the path means what it means there, and no rights of the collector are used.
// Returns 0, or an errno value.
int write_own_snapshot(const CollectorAddress& collector, const protocol::ControlRequest& request, const char* path);

}  // namespace tracelens::platform
