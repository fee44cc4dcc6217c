// Handling a signal so that the program cannot tell. Even with SA_RESTART, the kernel makes sleeps, polls and timed
// waits fail with EINTR once a handler has run; here they go on.
#pragma once

#include "interpose/protocol/stop.h"

#if defined(__x86_64__)
#include "interpose/platform/signal_context_linux_x86_64.h"
#else
#include "interpose/platform/signal_context_linux_aarch64.h"
#endif

namespace tracelens::platform {

class SignalContext : public SignalRegisters {
 public:
  explicit SignalContext(void* context) : SignalRegisters(static_cast<ucontext_t*>(context)) {}

  bool is_at_system_call() const { return is_after_call() || is_before_call(); }
  bool is_on_signal_stack(uintptr_t address) const {
    return address - reinterpret_cast<uintptr_t>(context_->uc_stack.ss_sp) < context_->uc_stack.ss_size;
  }
  uint64_t blocked_signals() const { return *reinterpret_cast<const uint64_t*>(&context_->uc_sigmask); }
};

// sigaction as the kernel has it: libc's refuses the signals that it keeps for itself.
struct KernelAction {
  uintptr_t handler;
  uint64_t flags;
  uintptr_t restorer;
  uint64_t mask;
};
KernelAction action_with_signals_blocked(uintptr_t handler);
// Returns the action that was in place. A null `action` changes nothing.
KernelAction exchange_action(int signal, const KernelAction* action);

// Has the thread move the rest, once the handler has returned, if `call` was a transfer that the signal has cut short.
void finish_cut_transfer(const SignalContext& context, long call);

// The body of such a handler. It may go on with the program's sleep before it returns, and runs `work` again if the
// same signal interrupts that.
void run_unnoticed(void (*work)(const SignalContext&), const SignalContext& context, const protocol::StopOrder& order);

}  // namespace tracelens::platform
