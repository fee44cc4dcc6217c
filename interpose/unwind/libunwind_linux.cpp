#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <nongnu/libunwind.h>

#include <atomic>
#include <cstring>

#include "interpose/platform/loader.h"
#include "interpose/unwind/libunwind.h"

// libunwind's names are macros, which stand for symbols such as _ULx86_64_step.
#define TRACELENS_QUOTE(symbol) #symbol
#define TRACELENS_SYMBOL(name) TRACELENS_QUOTE(name)

namespace tracelens::unwind::libunwind {
namespace {

constexpr bool kIsArm = cpu::kReturnAddress == 30;

decltype(&unw_backtrace) backtrace;
decltype(&unw_flush_cache) flush_cache;
decltype(&unw_init_local) start_cursor;
decltype(&unw_step) step_cursor;
decltype(&unw_get_reg) get_register;
decltype(&unw_local_addr_space) address_space;
std::atomic<uint32_t> unloads_flushed;
bool may_allocate;

// libunwind.h saves the registers with a function of the library on x86-64, and with inline assembly on Arm.
#ifdef UNW_TARGET_X86_64
decltype(&unw_tdep_getcontext) get_context;
#define TRACELENS_GET_CONTEXT get_context
#else
#define TRACELENS_GET_CONTEXT unw_getcontext
#endif

// A program's own malloc may hold its lock while it calls a hook.
bool is_malloc_ours() {
  // RTLD_DEFAULT would search this library first.
  void* const first = dlsym(dlopen(nullptr, RTLD_LAZY), "malloc");
  platform::Module module;
  return platform::find_module(reinterpret_cast<uintptr_t>(first), module) &&
         module.contains(reinterpret_cast<uintptr_t>(&may_allocate));
}

// unw_backtrace has a cache for each thread, which nothing can flush, and for which the loader calls malloc. Stepping
// has none.
uint32_t step_through(uintptr_t* addresses, uint32_t most) {
  unw_context_t context;
  unw_cursor_t cursor;
  uint32_t count = 0;
  if (TRACELENS_GET_CONTEXT(&context) != 0 || start_cursor(&cursor, &context) != 0) return 0;
  while (count < most && step_cursor(&cursor) > 0 && get_register(&cursor, UNW_REG_IP, &addresses[count]) == 0) ++count;
  return count;
}

}  // namespace

bool load() {
  // RTLD_LOCAL, or it would take over the program's C++ exceptions.
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return false;
  may_allocate = is_malloc_ours();
  const auto find = [&]<class T>(T*& pointer, const char* symbol) {
    pointer = reinterpret_cast<T*>(dlsym(library, symbol));
    return pointer != nullptr;
  };
#ifdef UNW_TARGET_X86_64
  if (!find(get_context, TRACELENS_SYMBOL(unw_tdep_getcontext))) return false;
#endif
  return find(backtrace, TRACELENS_SYMBOL(unw_backtrace)) && find(flush_cache, TRACELENS_SYMBOL(unw_flush_cache)) &&
         find(start_cursor, TRACELENS_SYMBOL(unw_init_local)) && find(step_cursor, TRACELENS_SYMBOL(unw_step)) &&
         find(get_register, TRACELENS_SYMBOL(unw_get_reg)) &&
         find(address_space, TRACELENS_SYMBOL(unw_local_addr_space));
}

uint32_t walk(const Cursor& first, uintptr_t* addresses, uint32_t most, uint32_t unloads) {
  if (unloads_flushed.exchange(unloads) != unloads) flush_cache(*address_space, 0, 0);
  const uint32_t count = unloads == 0 && may_allocate
                             ? backtrace(reinterpret_cast<void**>(addresses), static_cast<int>(most + kSpareFrames))
                             : step_through(addresses, most + kSpareFrames);
  // On Arm, unw_backtrace gives each address less one. All true ones are multiples of four.
  for (uint32_t number = 0; kIsArm && number < count; ++number) addresses[number] = (addresses[number] + 3) & ~3UL;
  uint32_t own = 0;
  while (own < count && addresses[own] != cpu::code_address(first.pc)) ++own;
  std::memmove(addresses, addresses + own, (count - own) * sizeof *addresses);
  return count - own < most ? count - own : most;
}

}  // namespace tracelens::unwind::libunwind
