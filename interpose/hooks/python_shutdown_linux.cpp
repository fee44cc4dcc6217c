#include "interpose/hooks/python_shutdown.h"

#include <pthread.h>

#include <algorithm>

#include "interpose/hooks/stale_addresses.h"
#include "interpose/runtimes/python/interpreter.h"

namespace tracelens {
namespace {

bool is_python_shutting_down() { return python::read(python::interpreter.finalizing) != 0; }

void keep_as_root(const void* start, size_t bytes) {
  const platform::ErrnoKeeper keeper;
  if (void* copy = platform::map_private(bytes)) memcpy(copy, start, bytes);
}

[[gnu::noinline]] void keep_stack_of_callers() {
  constexpr uintptr_t kLargestStack = uintptr_t{64} << 20;
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const uintptr_t bytes = platform::stack_top_above(here) - here;
  if (bytes > kLargestStack) return;
  // The thread may be on a fiber, with a gap above it.
  for (uintptr_t page = here; page < here + bytes + platform::page_size(); page += platform::page_size()) {
    if (!platform::is_readable(std::min(page, here + bytes - sizeof page))) return;
  }
  keep_as_root(reinterpret_cast<const void*>(here), bytes);
}

void end_python_thread(void* result) {
  // Puts the callers' registers on the stack.
  __builtin_unwind_init();
  if (is_python_shutting_down()) keep_stack_of_callers();
  pthread_exit(result);
}

}  // namespace

void keep_stacks_of_daemon_threads(bool is_wanted) {
  static bool is_hooked = false;
  if (!std::exchange(is_hooked, is_wanted) && !is_wanted) return;
  void (*const end)(void*) = is_wanted ? end_python_thread : pthread_exit;
  platform::rebind_import(python::interpreter.module, "pthread_exit", reinterpret_cast<void*>(end));
}

void keep_if_shutting_down(void* block) {
  // A thread's state has several of mimalloc's heaps in it.
  constexpr size_t kSmallestState = 8 * 1024;
  constexpr size_t kLargestState = 64 * 1024;
  if (block == nullptr || !is_python_shutting_down() || !inherited.live.contains(block)) return;
  const size_t bytes = bytes_kept_by_realloc(block);
  if (bytes >= kSmallestState && bytes <= kLargestState) keep_as_root(block, bytes);
}

}  // namespace tracelens
