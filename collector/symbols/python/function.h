#pragma once

#include <cstdint>
#include <string>
#include <tuple>

namespace tracelens::symbols::python {

// What a code object says of itself.
struct Function {
  uint32_t first_line = 0;
  std::string name;
  std::string file;
  bool is_qualified = true;  // Before 3.11, the name lacks the classes and functions around it.

  bool operator<(const Function& other) const {
    return std::tie(first_line, name, file, is_qualified) <
           std::tie(other.first_line, other.name, other.file, other.is_qualified);
  }
};

}  // namespace tracelens::symbols::python
