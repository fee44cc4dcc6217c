#pragma once

#include "collector/profile/profile.h"

namespace tracelens::profile {

// Whether a block of this size from this stack is one of the slabs in which .NET's JIT compiler works. The runtime
// keeps them for the next method, and frees them when it has been idle, so they say nothing of the code that led there.
inline bool is_jit_working_memory(const Profile& profile, StackId stack, uint64_t block_bytes) {
  constexpr uint64_t kSmallestSlab = 64 << 10;
  constexpr int kInnermostFrames = 4;
  for (int depth = 0; block_bytes >= kSmallestSlab && depth < kInnermostFrames; ++depth) {
    const std::string_view module = profile[profile[profile[stack].frame].module];
    if (module.substr(module.rfind('/') + 1).starts_with("libclrjit.")) return true;
    stack = profile[stack].parent;
  }
  return false;
}

}  // namespace tracelens::profile
