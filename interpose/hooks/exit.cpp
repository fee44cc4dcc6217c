// Exit handlers run in the reverse of their order, so ours must be registered first. Other libraries' constructors run
// before ours: the hooks on registration are here only to start the library ahead of them.
#include <unistd.h>

#include <cstdlib>

#include "interpose/hooks/children.h"
#include "interpose/hooks/hooks.h"
#include "interpose/hooks/real.h"
#include "interpose/session/hook_scope.h"

extern "C" int __cxa_atexit(void (*)(void*), void*, void*);  // NOLINT
extern "C" int __cxa_at_quick_exit(void (*)(void*), void*);  // NOLINT

namespace tracelens {
namespace {

int quick_exit_status = 0;

}  // namespace

[[gnu::noinline]] void finish_process(int status) {
  cpu::Registers registers{};
  cpu::capture(registers);
  const os::ErrnoKeeper keeper;
  if (this_thread().muted != 0 || !ensure_joined() || is_vfork_child()) return;
  wire::Word fields[wire::kMaxFields] = {wire::Word(status & 0xff), registers.value[cpu::kStackPointer]};
  size_t count = 2;
  for (const unsigned number : cpu::kPreservedByCalls) fields[count++] = registers.value[number];
  {
    HookScope scope{unwind::caller_frame()};
    if (!scope) return;
    const wire::Word sender[] = {0};
    scope.send(wire::MessageType::thread_named, sender, os::thread_name().text);
    scope.send(wire::MessageType::exiting, {fields, count});
  }
  await_exit_answer();
}

void watch_exit() {
  TRACELENS_REAL(on_exit)([](int status, void*) { finish_process(status); }, nullptr);
  TRACELENS_REAL(__cxa_at_quick_exit)([](void*) { finish_process(quick_exit_status); }, nullptr);
}

}  // namespace tracelens

using namespace tracelens;

TRACELENS_EXPORT int __cxa_atexit(void (*handler)(void*), void* argument, void* module) {  // NOLINT
  return TRACELENS_REAL(__cxa_atexit)(handler, argument, module);
}

TRACELENS_EXPORT int __cxa_at_quick_exit(void (*handler)(void*), void* module) {  // NOLINT
  return TRACELENS_REAL(__cxa_at_quick_exit)(handler, module);
}

TRACELENS_EXPORT int on_exit(void (*handler)(int, void*), void* argument) {
  return TRACELENS_REAL(on_exit)(handler, argument);
}

TRACELENS_EXPORT void quick_exit(int status) noexcept {
  quick_exit_status = status;
  TRACELENS_REAL(quick_exit)(status);
  __builtin_unreachable();
}

TRACELENS_EXPORT void _exit(int status) {  // NOLINT
  finish_process(status);
  TRACELENS_REAL(_exit)(status);
  __builtin_unreachable();
}

TRACELENS_EXPORT void _Exit(int status) noexcept {  // NOLINT
  finish_process(status);
  TRACELENS_REAL(_Exit)(status);
  __builtin_unreachable();
}
