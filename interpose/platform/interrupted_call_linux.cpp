#include "interpose/platform/interrupted_call_linux.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csetjmp>
#include <ctime>

#include "interpose/platform/system_calls_linux.h"

namespace tracelens::platform {
namespace {

constexpr uint64_t kOwnSleep = 0x7065656c736e776f;

bool was_seen_in_this_call(const SignalContext& context, uintptr_t after_call, const protocol::StopOrder& order) {
  return order.call >= 0 &&
         (SignalContext::kResultReplacesFirstArgument || order.first_argument == context.argument(0)) &&
         order.call_digest == protocol::digest({context.argument(1), context.argument(2), context.argument(3),
                                                context.argument(4), context.argument(5), context.sp(), after_call});
}

// What the program's own signals, which had to wait for us, will do to a system call.
enum class Interruption : uint8_t { none, restarting, failing };

Interruption pending_interruption(uint64_t blocked_signals) {
  uint64_t pending = 0;
  system_call(SYS_rt_sigpending, &pending, kMaskBytes);
  Interruption worst = Interruption::none;
  for (pending &= ~blocked_signals; pending != 0; pending &= pending - 1) {
    const int signal = __builtin_ctzll(pending) + 1;
    const KernelAction action = exchange_action(signal, nullptr);
    if (signal == protocol::kStopSignal || action.handler <= reinterpret_cast<uintptr_t>(SIG_IGN)) continue;
    if ((action.flags & SA_RESTART) == 0) return Interruption::failing;
    worst = Interruption::restarting;
  }
  return worst;
}

// Whether the call counts its time from its start, and the kernel has kept the deadline.
bool has_kept_deadline(long call, const SignalContext& context) {
  constexpr uint64_t kFutexCommand = 0x7f;
#ifdef SYS_poll
  if (call == SYS_poll) return static_cast<int>(context.argument(2)) > 0;
#endif
  return call == SYS_nanosleep || (call == SYS_clock_nanosleep && (context.argument(1) & TIMER_ABSTIME) == 0) ||
         (call == SYS_futex && (context.argument(1) & kFutexCommand) == 0 && context.argument(3) != 0);
}

// The kernel drops the deadline when the handler returns, so the rest of the wait happens here, open to signals.
void finish_sleep(long call, const SignalContext& context, jmp_buf& next_stop) {
  const uint64_t mask = context.blocked_signals();
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, kMaskBytes);
  const long result = system_call(SYS_restart_syscall, 0L, &next_stop, kOwnSleep);
  // If the whole process was suspended meanwhile, the deadline may have been replaced by that of our own wait.
  const bool is_error_its_own = errno == ETIMEDOUT || (errno == EAGAIN && call == SYS_futex);
  context.set_result(result >= 0 ? result : is_error_its_own ? -errno : -EINTR);
}

void resume(const SignalContext& context, const protocol::StopOrder& order, jmp_buf& next_stop) {
  const Interruption interruption = pending_interruption(context.blocked_signals());
  if (context.is_before_call()) {
    // The kernel has set the call up again for our sake. Locks and new threads are never interrupted.
    if (interruption == Interruption::failing && order.call != SYS_futex && order.call != SYS_clone &&
        was_seen_in_this_call(context, context.pc() + SignalContext::kCallBytes, order)) {
      context.set_result(-EINTR);
      context.move_pc(SignalContext::kCallBytes);
    }
    return;
  }
  if (!context.is_after_call() || interruption != Interruption::none) return;
  const long call =
      context.evident_call().value_or(was_seen_in_this_call(context, context.pc(), order) ? order.call : -1);
  if (context.result() != -EINTR) return finish_cut_transfer(context, call);
  if (call < 0 || call == SYS_close) return;
  // The program's handlers would find a signal stack half full.
  const bool may_sleep_here = !context.is_on_signal_stack(reinterpret_cast<uintptr_t>(&call));
  if (call == SYS_restart_syscall || (may_sleep_here && has_kept_deadline(call, context))) {
    return finish_sleep(call, context, next_stop);
  }
  context.prepare_call(call, order.first_argument);
  context.move_pc(-static_cast<long>(SignalContext::kCallBytes));
}

}  // namespace

KernelAction action_with_signals_blocked(uintptr_t handler) {
  constexpr uint64_t kHasRestorer = 0x04000000;
  const uintptr_t restorer = SignalContext::restorer();
  return {handler, SA_SIGINFO | SA_RESTART | SA_ONSTACK | (restorer != 0 ? kHasRestorer : 0), restorer, ~uint64_t{0}};
}

KernelAction exchange_action(int signal, const KernelAction* action) {
  KernelAction previous{};
  system_call(SYS_rt_sigaction, signal, action, &previous, kMaskBytes);
  return previous;
}

void run_unnoticed(void (*work)(const SignalContext&), const SignalContext& context, const protocol::StopOrder& order) {
  const int saved_errno = errno;
  // Back to the handler that was finishing a sleep, or each stop would leave another frame on the stack.
  if (context.argument(2) == kOwnSleep && context.result() == -EINTR && context.is_after_call()) {
    _longjmp(*reinterpret_cast<jmp_buf*>(context.argument(1)), 1);
  }
  jmp_buf next_stop;
  _setjmp(next_stop);
  work(context);
  resume(context, order, next_stop);
  errno = saved_errno;
}

}  // namespace tracelens::platform
