// The linker marks each reference to glibc with the version that the build machine has, and an older loader then
// refuses the whole library, even if the reference is weak. A reference with no version binds to whatever is there.
#pragma once

#include <features.h>

// `local` is the name that the compiler emits, and `exported` is the name in libc.
#if defined(__GLIBC__)
#define TRACELENS_UNVERSIONED(local, exported) asm(".symver " #local ", " #exported "@")
#else
#define TRACELENS_UNVERSIONED(local, exported) static_assert(true)
#endif
