#pragma once

namespace tracelens::platform {

// Called with the handle of each module that dyld is about to unload.
inline void (*on_unload)(const void* handle) = nullptr;

}  // namespace tracelens::platform
