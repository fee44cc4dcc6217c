#pragma once

namespace tracelens::platform {

template <class T>
[[gnu::always_inline]] inline T& thread_storage() {
  static __thread __attribute__((tls_model("initial-exec"))) T value;
  return value;
}

}  // namespace tracelens::platform
