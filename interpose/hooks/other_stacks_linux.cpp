// Signal stacks and fibers. A leak scan must know of them, and must not send a signal whose frame would not fit on one.
#include <sys/auxv.h>
#include <ucontext.h>

#include <algorithm>

#include "interpose/hooks/call.h"
#include "interpose/hooks/raw_calls_linux.h"
#include "interpose/platform/interrupted_call_linux.h"
#include "interpose/record/stop.h"

using namespace tracelens;
using protocol::Word;

namespace {

// The kernel's frame, and our handler's.
size_t room_for_stop_signal() {
  constexpr unsigned long kSmallestSignalStack = 51;  // AT_MINSIGSTKSZ, from Linux 5.14.
  constexpr size_t kFrameWithAvx512 = 3632;
  constexpr size_t kHandlerBytes = 2048;
  const platform::ErrnoKeeper keeper;
  return std::max<size_t>(getauxval(kSmallestSignalStack), kFrameWithAvx512) + kHandlerBytes;
}

using MakeContext = void(ucontext_t*, Word, Word, Word, Word, Word);

[[gnu::noinline]] MakeContext* note_fiber(const ucontext_t& fiber) {
  auto* next = real<MakeContext>(Function::makecontext);
  // The fiber's own frames need room too.
  if (fiber.uc_stack.ss_size < 4 * room_for_stop_signal()) note_small_stack();
  if (inherited.fiber_end != 0) return next;
  // With a context that never runs. It is static, since the address must not be left on a stack.
  static ucontext_t context;
  alignas(16) static uintptr_t stack[16];
  const ProcessLock lock;
  context.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack};
  next(&context, 0, 0, 0, 0, 0);
  inherited.fiber_end = platform::SignalContext(&context).return_address();
  if (wiped_on_fork.status == Status::tracing) prepare_for_stops();
  return next;
}

}  // namespace

void tracelens::note_signal_stack(const stack_t& stack) {
  if (!can_record_here()) return;
  const bool is_off = (stack.ss_flags & SS_DISABLE) != 0;
  this_thread().signal_stack = {is_off ? 0 : reinterpret_cast<uintptr_t>(stack.ss_sp), is_off ? 0 : stack.ss_size};
  if (!is_off && stack.ss_size < room_for_stop_signal()) note_small_stack();
}

TRACELENS_EXPORT int sigaltstack(const stack_t* stack, stack_t* previous) {
  // The two may be the same.
  const bool can_copy = stack != nullptr && (stack != previous || platform::is_readable(Word(stack)));
  const stack_t copy = can_copy && stack == previous ? *stack : stack_t{};
  const int result = TRACELENS_REAL(sigaltstack)(stack, previous);
  if (result == 0 && can_copy) note_signal_stack(stack == previous ? copy : *stack);
  return result;
}

// It ends in a jump, which leaves any further arguments where they are. AArch64 has two more in registers.
#if defined(__x86_64__)
TRACELENS_EXPORT void hook_makecontext(ucontext_t*, Word, Word, Word, Word, Word) asm("makecontext");
void hook_makecontext(ucontext_t* fiber, Word a, Word b, Word c, Word d, Word e) {
  note_fiber (*fiber)(fiber, a, b, c, d, e);
}
#else
TRACELENS_EXPORT void hook_makecontext(ucontext_t*, Word, Word, Word, Word, Word, Word, Word) asm("makecontext");
void hook_makecontext(ucontext_t* fiber, Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
  reinterpret_cast<decltype(&hook_makecontext)>(reinterpret_cast<void*>(note_fiber(*fiber)))(fiber, a, b, c, d, e, f,
                                                                                             g);
}
#endif
