#pragma once

#include "collector/inspect/layout.h"
#include "interpose/wire/stop.h"

namespace tracelens::inspect {

// The blocks that nothing outside the heap leads to, by site. `threads` are all the process has, and stand still.
// Whatever is in doubt counts as a root, so a leak may be missed but is not made up.
std::vector<profile::Leak> find_leaks(Memory& memory, const Layout& layout,
                                      const std::vector<wire::StoppedThread>& threads,
                                      const std::deque<stream::RingStream>& streams);

}  // namespace tracelens::inspect
