// thread_storage<T>(): the calling thread's own T, which starts as zeros. It never allocates.
#pragma once

#if defined(__linux__)
#include "interpose/platform/thread_storage_linux.h"
#else
#include "interpose/platform/thread_storage_darwin.h"
#endif
