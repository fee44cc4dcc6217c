// Finds allocators that take memory in bulk and hand it out in blocks that no hook sees.
//
// Mapping memory proves nothing: most large programs do. So a module counts only if it has taken memory as that
// allocator does, and its file has the allocator's own messages or symbols. Heaps with a garbage collector are left
// out, since they are not a matter of allocations and frees.
#pragma once

#include "collector/decode/process_state.h"
#include "collector/platform/platform.h"

namespace tracelens::inspect {

// Reads the file of each suspected module once for all processes, so it is for the thread that owns `state.shared`.
std::vector<profile::Notice> find_hidden_heaps(const platform::ProcessView& view, const decode::ProcessState& state);

// Replaces `untraced`, if it is not empty and the patcher knows why the executable's allocator was not hooked.
void explain_untraced_allocator(const decode::ProcessState& state, std::string& untraced);

}  // namespace tracelens::inspect
