// Reads Python's str and bytes objects. Its own functions for that may allocate, and need the GIL.
#pragma once

#include <span>
#include <string_view>

#include "interpose/runtimes/python/interpreter.h"

namespace tracelens::python {

std::string_view contents_of_bytes(uintptr_t object);

class String {
 public:
  explicit String(uintptr_t object);

  // Its characters as Python stores them.
  std::string_view storage() const { return {characters_, length_ * width_}; }
  // As much as fits, in UTF-8. Returns the number of bytes.
  size_t encode(std::span<char> into) const;

 private:
  const char* characters_ = "";
  size_t length_ = 0;
  size_t width_ = 1;
};

}  // namespace tracelens::python
