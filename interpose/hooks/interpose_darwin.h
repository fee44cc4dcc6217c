// dyld binds every other image's references to a function to its replacement, as listed in __DATA,__interpose. This
// library's own references still lead to the original.
#pragma once

#include "interpose/hooks/start.h"

namespace tracelens {

// libSystem reaches the hooks while it initialises itself, when it cannot yet serve them. Our constructor runs next.
inline bool is_too_early() { return !has_started.load(std::memory_order_relaxed); }

}  // namespace tracelens

#define TRACELENS_INTERPOSE(name, hook)                                                                \
  __attribute__((used, section("__DATA,__interpose"))) static const void* const interpose_##name[] = { \
      reinterpret_cast<const void*>(hook), reinterpret_cast<const void*>(&::name)};
