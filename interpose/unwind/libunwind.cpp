#include "interpose/unwind/libunwind.h"

#include <dlfcn.h>

#include <cstring>

#include "interpose/wire/records.h"

namespace tracelens::unwind::libunwind {
namespace {

int (*backtrace)(void**, int);

}  // namespace

bool load() {
  // RTLD_LOCAL, or it would take over the program's C++ exceptions.
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) backtrace = reinterpret_cast<decltype(backtrace)>(dlsym(library, "unw_backtrace"));
  return backtrace != nullptr;
}

uint32_t walk(const Cursor& first, uintptr_t* addresses) {
  constexpr uint32_t most = wire::kMaxFrames + 1;
  const auto count = static_cast<uint32_t>(backtrace(reinterpret_cast<void**>(addresses), most + kSpareFrames));
  uint32_t own = 0;
  while (own < count && addresses[own] != cpu::code_address(first.pc)) ++own;
  std::memmove(addresses, addresses + own, (count - own) * sizeof *addresses);
  return count - own < most ? count - own : most;
}

}  // namespace tracelens::unwind::libunwind
