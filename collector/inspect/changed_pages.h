// The leak scan of a forked child, at a cost that follows what the child has written.
//
// A pointer to one of the child's own blocks was stored after the fork, so its page is no longer shared with the
// parent.
#pragma once

#include "collector/inspect/memory.h"

namespace tracelens::inspect {

// None if most pages have changed, or if only a scan of all pages can tell.
std::optional<Leaks> find_leaks_in_changed_pages(const Subject& subject, Memory& memory,
                                                 const std::vector<Thread>& threads, uint64_t most_pointers);

}  // namespace tracelens::inspect
