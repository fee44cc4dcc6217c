#pragma once

#if defined(__x86_64__)
#include "interpose/unwind/x86_64.h"
#else
#include "interpose/unwind/aarch64.h"
#endif
