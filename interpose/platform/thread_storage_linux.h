#pragma once

#include <features.h>

namespace tracelens::platform {

template <class T>
[[gnu::always_inline]] inline T& thread_storage() {
#ifdef __GLIBC__
  static __thread __attribute__((tls_model("initial-exec"))) T value;
#else
  // musl's dlopen, which `attach` needs, refuses the faster kind. It allocates this kind for every thread beforehand.
  static __thread __attribute__((tls_model("local-dynamic"))) T value;
#endif
  return value;
}

}  // namespace tracelens::platform
