// What debug information says of the pointers in an object.
#pragma once

#include <cstdint>
#include <string>

namespace tracelens::symbols {

class DataType;

// A word of an object.
struct Member {
  // The program's own members on the way to it, such as "metrics.by_key". Those inside a standard container are left
  // out, so the path is empty for a word of a type that is only a pointer or a container.
  std::string path;
  std::string type;                // Of the last member in the path.
  DataType* pointee = nullptr;     // Null if unknown.
  bool points_to_array = false;    // Known to, that is.
  bool is_weak = false;            // In an iterator, a view or a weak pointer.
  bool leads_to_own_part = false;  // Of the container that the word is in, as a deque's table leads to its chunks.
};

class DataType {
 public:
  virtual ~DataType() = default;

  virtual const std::string& name() = 0;
  virtual uint64_t bytes() const = 0;
  virtual bool is_standard() const = 0;  // Of the C++ or Rust standard library.
  // Null where no member lies. The result lives as long as the type.
  virtual const Member* member_at(uint64_t offset) = 0;
};

}  // namespace tracelens::symbols
