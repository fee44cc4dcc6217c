#pragma once

namespace tracelens::os {

// Called with the handle of each module that dyld is about to unload.
inline void (*on_unload)(const void* handle) = nullptr;

}  // namespace tracelens::os
