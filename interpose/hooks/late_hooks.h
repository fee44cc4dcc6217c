// Sends a running program's calls through the hooks of a library that was not preloaded, and puts them back.
//
// Each function's symbol is pointed at its hook, which serves lazy binding, dlsym and the modules that are loaded
// later. The references that are bound already are rewritten. The caller keeps the loader from changing any module
// meanwhile.
#pragma once

#include "interpose/platform/late_loading_linux.h"

namespace tracelens {

// Only those that the settings need.
void install_late_hooks(const platform::ModuleList& modules);
void remove_late_hooks(const platform::ModuleList& modules);
bool has_late_hooks();

}  // namespace tracelens
