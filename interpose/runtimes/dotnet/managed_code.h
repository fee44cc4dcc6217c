// Finds the .NET runtime's own record of the managed function at an address, on x86-64. No read can fault.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracelens::dotnet {

struct ManagedFunction {
  uintptr_t start = 0;  // 0 if none was found.
  uintptr_t unwind_info = 0;
};

ManagedFunction find_managed_function(uintptr_t address);

// Copies at most a page, if it is readable.
bool copy_from(uintptr_t address, void* into, size_t bytes);

template <class Value>
bool copy_from(uintptr_t address, Value& value) {
  return copy_from(address, &value, sizeof value);
}

}  // namespace tracelens::dotnet
