// Reads the rings of all live processes: on this thread while that keeps up, and else on one for each busy process.
#pragma once

#include <list>

#include "collector/server/live_process.h"

namespace tracelens::server {

// Nothing else may use the processes or `shared` meanwhile. Every thread that it starts has ended when it returns.
decode::RingMerger::Progress drain_all(const std::list<std::shared_ptr<LiveProcess>>& processes,
                                       decode::SharedState& shared);

}  // namespace tracelens::server
