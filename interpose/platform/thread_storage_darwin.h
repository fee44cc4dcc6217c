// thread_local calls malloc on its first use here, so a pthread key leads to a slot of our own.
#pragma once

#include <cstddef>

namespace tracelens::platform {

inline constexpr size_t kThreadBytes = 112;
void* thread_bytes();

// For one type only.
template <class T>
T& thread_storage() {
  static_assert(sizeof(T) <= kThreadBytes);
  return *static_cast<T*>(thread_bytes());
}

}  // namespace tracelens::platform
