// Catches the fatal signals of the first process, in the two cases where the collector would not learn of them in time:
// as pid 1 of a container, whose end kills the collector, and before Linux 6.15, which tells only the parent.
//
// Our handler stands in for the default action alone. The hooks hide it, and put it back when the program restores
// the default.
#include <csignal>

#include "interpose/hooks/call.h"
#include "interpose/hooks/hooks.h"
#include "interpose/platform/seccomp_linux.h"

using namespace tracelens;

namespace {

using Action = struct sigaction;
using Handler = void (*)(int);

constexpr int kFaults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
// The kernel drops these when pid 1 sends them to itself. abort() then ends in a fault.
constexpr int kOtherCrashes[] = {SIGABRT, SIGTRAP, SIGSYS};

uint32_t watched_signals = 0;
Action programs_actions[32];

bool is_watched_signal(int signal) { return signal > 0 && signal < 32 && (watched_signals >> signal & 1) != 0; }

void on_fatal_signal(int signal, siginfo_t* info, void* /*context*/) {
  const platform::ErrnoKeeper keeper;
  const int pid = platform::process_id();
  const bool is_fault = info->si_code > 0 && signal != SIGTRAP && signal != SIGSYS;
  if (pid == 1 && !is_fault) return;
  if (wiped_on_fork.status == Status::tracing && !is_vfork_child()) {
    inherited.shared.header().crash.report(signal);
    if (pid == 1) await_crash_answer();
  }
  const Action fatal{};
  TRACELENS_REAL(sigaction)(signal, &fatal, nullptr);
  // It is delivered on the way back to the interrupted code, so a core dump shows that. For pid 1 the fault recurs.
  protocol::system_call(SYS_rt_tgsigqueueinfo, pid, platform::thread_id(), signal, info);
}

void on_one_shot_signal(int signal, siginfo_t* info, void* context);

// The kernel has just been given this action of the program's.
void stand_in_for(int signal, const Action& action) {
  programs_actions[signal] = action;
  Action ours = action;
  if (action.sa_handler == SIG_DFL) {
    ours.sa_sigaction = on_fatal_signal;
    ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    sigfillset(&ours.sa_mask);
  } else if (action.sa_handler != SIG_IGN && (action.sa_flags & SA_RESETHAND) != 0) {
    ours.sa_sigaction = on_one_shot_signal;
    ours.sa_flags |= SA_SIGINFO;
  } else {
    return;
  }
  TRACELENS_REAL(sigaction)(signal, &ours, nullptr);
}

// The kernel has restored the default action behind our back.
void on_one_shot_signal(int signal, siginfo_t* info, void* context) {
  Action action = programs_actions[signal];
  const auto handler = action.sa_sigaction;
  action.sa_handler = SIG_DFL;
  stand_in_for(signal, action);
  if (reinterpret_cast<void*>(handler) != reinterpret_cast<void*>(SIG_DFL)) handler(signal, info, context);
}

bool is_ours(Handler handler) { return inherited.tracer.contains(reinterpret_cast<uintptr_t>(handler)); }

void stand_in_for_current(int signal) {
  const platform::ErrnoKeeper keeper;
  // A vfork child has actions of its own, but shares our record of them.
  if (is_vfork_child()) return;
  Action current{};
  if (TRACELENS_REAL(sigaction)(signal, nullptr, &current) == 0 && !is_ours(current.sa_handler)) {
    stand_in_for(signal, current);
  }
}

Handler set_handler(Function function, int signal, Handler handler) {
  Handler previous = real<Handler(int, Handler)>(function)(signal, handler);
  if (!is_watched_signal(signal) || previous == SIG_ERR) return previous;
  if (is_ours(previous)) previous = programs_actions[signal].sa_handler;
  stand_in_for_current(signal);
  return previous;
}

}  // namespace

void tracelens::watch_crashes() {
  const bool is_init = inherited.pid == 1;
  if (!inherited.settings.needs_crash_reports || inherited.heap_is_hidden) return;
  if (!platform::may_call(SYS_rt_sigaction) || !platform::may_call(SYS_rt_tgsigqueueinfo)) return;
  for (const int signal : kFaults) watched_signals |= 1U << signal;
  for (const int signal : kOtherCrashes) watched_signals |= is_init ? 0 : 1U << signal;
  for (int signal = 1; signal < 32; ++signal) {
    if (is_watched_signal(signal)) stand_in_for_current(signal);
  }
}

void tracelens::unwatch_crashes() {
  for (int signal = 1; signal < 32; ++signal) {
    Action current{};
    if (!is_watched_signal(signal) || TRACELENS_REAL(sigaction)(signal, nullptr, &current) != 0) continue;
    if (is_ours(current.sa_handler)) TRACELENS_REAL(sigaction)(signal, &programs_actions[signal], nullptr);
  }
  watched_signals = 0;
}

TRACELENS_EXPORT int sigaction(int signal, const Action* action, Action* previous) {
  const int result = TRACELENS_REAL(sigaction)(signal, action, previous);
  if (!is_watched_signal(signal) || result != 0) return result;
  if (previous != nullptr && is_ours(previous->sa_handler)) *previous = programs_actions[signal];
  if (action != nullptr) stand_in_for_current(signal);
  return 0;
}

// The labels keep libc's headers from renaming one to the other, as they do for strict C.
TRACELENS_EXPORT Handler hook_signal(int, Handler) asm("signal");
TRACELENS_EXPORT Handler hook_sysv_signal(int, Handler) asm("__sysv_signal");
Handler hook_signal(int signal, Handler handler) { return set_handler(Function::signal, signal, handler); }
Handler hook_sysv_signal(int signal, Handler handler) { return set_handler(Function::__sysv_signal, signal, handler); }
