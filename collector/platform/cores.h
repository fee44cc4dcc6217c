// In a virtual machine, Linux often queues a thread behind the one that woke it, for tens of milliseconds, while
// another core is idle.
#pragma once

#include <pthread.h>

#include "collector/platform/platform.h"

namespace tracelens::platform {

// Takes one of the collector's threads off the caller's core, once. It may run on any core afterwards.
void move_off_this_core(pthread_t thread = pthread_self());

// Whether the process's first thread could be running, if the caller did not have its core.
bool waits_for_this_core(const ProcessView& view);

}  // namespace tracelens::platform
