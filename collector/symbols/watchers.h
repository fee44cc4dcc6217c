#pragma once

#include "collector/symbols/jit/runtime_watcher.h"

namespace tracelens::symbols {

// A watcher that recognises the process's virtual machine, if it turns out to have one.
std::unique_ptr<jit::RuntimeWatcher> watch_runtime(jit::Target target);

}  // namespace tracelens::symbols
