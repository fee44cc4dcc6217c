#pragma once

namespace tracelens::os {

template <class T>
[[gnu::always_inline]] inline T& thread_storage() {
  static __thread __attribute__((tls_model("initial-exec"))) T value;
  return value;
}

}  // namespace tracelens::os
