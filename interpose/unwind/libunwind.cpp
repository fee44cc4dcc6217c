#include "interpose/unwind/libunwind.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstring>

#include "interpose/protocol/records.h"

namespace tracelens::unwind::libunwind {
namespace {

// From libunwind.h, which the build does not need.
constexpr bool kIsArm = cpu::kReturnAddress == 30;
constexpr const char* kCpuName = kIsArm ? "aarch64" : "x86_64";
constexpr size_t kContextWords = kIsArm ? 576 : 128;
constexpr size_t kCursorWords = kIsArm ? 512 : 127;

int (*backtrace)(void**, int);
void (*flush_cache)(void*, uintptr_t, uintptr_t);
int (*get_context)(void*);
int (*start_cursor)(void*, void*);
int (*step_cursor)(void*);
int (*get_register)(void*, int, uintptr_t*);
void** address_space;
std::atomic<uint32_t> unloads_flushed;

// unw_backtrace has a cache of its own that nothing can flush. Stepping has none.
uint32_t step_through(uintptr_t* addresses, uint32_t most) {
  alignas(16) uintptr_t context[kContextWords];
  alignas(16) uintptr_t cursor[kCursorWords];
  uint32_t count = 0;
  if (get_context(context) != 0 || start_cursor(cursor, context) != 0) return 0;
  while (count < most && step_cursor(cursor) > 0 && get_register(cursor, cpu::kReturnAddress, &addresses[count]) == 0)
    ++count;
  return count;
}

}  // namespace

bool load() {
  // RTLD_LOCAL, or it would take over the program's C++ exceptions.
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  const auto find = [&]<class T>(T*& function, const char* format) {
    char name[64];
    snprintf(name, sizeof name, format, kCpuName);
    return (function = reinterpret_cast<T*>(dlsym(library, name))) != nullptr;
  };
  return library != nullptr && find(backtrace, "unw_backtrace") && find(flush_cache, "_U%s_flush_cache") &&
         find(start_cursor, "_UL%s_init_local") && find(step_cursor, "_UL%s_step") &&
         find(get_register, "_UL%s_get_reg") && find(address_space, "_UL%s_local_addr_space") &&
         (find(get_context, "_U%s_getcontext") || find(get_context, "getcontext"));
}

uint32_t walk(const Cursor& first, uintptr_t* addresses, uint32_t unloads) {
  constexpr uint32_t kMost = protocol::kMaxFrames + 1;
  if (unloads_flushed.exchange(unloads) != unloads) flush_cache(*address_space, 0, 0);
  const uint32_t count = unloads == 0 ? backtrace(reinterpret_cast<void**>(addresses), kMost + kSpareFrames)
                                      : step_through(addresses, kMost + kSpareFrames);
  // There, unw_backtrace gives each address less one. All true ones are multiples of four.
  for (uint32_t number = 0; kIsArm && number < count; ++number) addresses[number] = (addresses[number] + 3) & ~3UL;
  uint32_t own = 0;
  while (own < count && addresses[own] != cpu::code_address(first.pc)) ++own;
  std::memmove(addresses, addresses + own, (count - own) * sizeof *addresses);
  return count - own < kMost ? count - own : kMost;
}

}  // namespace tracelens::unwind::libunwind
