// Stops threads with the signal that the library handles. interpose/protocol/stop.h tells how.
#pragma once

#include "collector/inspect/thread_list.h"

namespace tracelens::inspect {

// Adds each thread that is not among `threads` yet. They stand still until `round` ends. Throws Undetermined.
void stop_others_by_signal(const Subject& subject, const ThreadList& list, uint32_t round,
                           std::vector<Thread>& threads);

}  // namespace tracelens::inspect
