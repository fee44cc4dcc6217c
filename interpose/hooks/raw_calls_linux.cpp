#include "interpose/hooks/raw_calls_linux.h"

#include <sched.h>

#include "interpose/hooks/children.h"
#include "interpose/protocol/records.h"

using namespace tracelens;
using protocol::SystemCall;
using protocol::Word;

namespace {

using SyscallFunction = long(long, Word, Word, Word, Word, Word, Word);
using PrctlFunction = int(int, Word, Word, Word, Word);

// Allocators and sanitizers make raw calls in the middle of their own start, which is no time to start the library.
long call_before_start(long number, Word a, Word b, Word c, Word d, Word e, Word f) {
  return protocol::with_errno(protocol::enter_kernel({number, {a, b, c, d, e, f}}));
}

SyscallFunction* next_syscall() {
  void* next = real_functions[protocol::index(Function::syscall)];
  return next != nullptr ? reinterpret_cast<SyscallFunction*>(next) : call_before_start;
}

long pass_to_syscall(const SystemCall& call) {
  const auto [a, b, c, d, e, f] = call.arguments;
  return next_syscall()(call.number, a, b, c, d, e, f);
}

long pass_to_prctl(const SystemCall& call) {
  auto* next = reinterpret_cast<PrctlFunction*>(real_functions[protocol::index(Function::prctl)]);
  const auto [option, b, c, d, e, unused] = call.arguments;
  return next != nullptr ? next(int(option), b, c, d, e) : pass_to_syscall(call);
}

// A fork that returns on the same stack, and shares nothing.
bool is_plain_fork(long number, Word flags, Word stack) {
#ifdef SYS_fork
  if (number == SYS_fork) return true;
#endif
  return number == SYS_clone && stack == 0 && (flags & (CLONE_VM | CLONE_FILES | CLONE_SETTLS)) == 0;
}

// Any other child joins at its first event. A sampled one must do so now, or it would take the samples that its
// siblings take. So must one that nothing else would tell from its parent.
bool must_join_at_fork() {
  return inherited.settings.sample_bytes != 0 || inherited.fork_detection == platform::ForkDetection::by_hooks;
}

[[gnu::noinline]] long watch_syscall(long number, Word a, Word b, Word c, Word d, Word e, Word f) {
  const SystemCall call{number, {a, b, c, d, e, f}};
  if (is_plain_fork(number, a, b)) return fork_without_handlers([&] { return pass_to_syscall(call); });
  if (number == SYS_mlockall) return lock_all_memory(int(a));
  if (changes_sandbox(call)) return change_sandbox(call, pass_to_syscall);
  const long result = pass_to_syscall(call);
  if (number == SYS_sigaltstack && result == 0 && a != 0) note_signal_stack(*reinterpret_cast<const stack_t*>(a));
  return result;
}

}  // namespace

// The labels give the hooks their names without clashing with libc's declarations.
TRACELENS_EXPORT long hook_syscall(long, Word, Word, Word, Word, Word, Word) asm("syscall");
TRACELENS_EXPORT int hook_prctl(int, Word, Word, Word, Word) asm("prctl");

// Any other call is passed on by a jump: it may be a clone that returns twice on one stack.
long hook_syscall(long number, Word a, Word b, Word c, Word d, Word e, Word f) {
  const bool is_watched = number == SYS_seccomp || number == SYS_prctl || number == SYS_sigaltstack ||
                          number == SYS_mlockall || (is_plain_fork(number, a, b) && must_join_at_fork());
  return (is_watched ? watch_syscall : next_syscall())(number, a, b, c, d, e, f);
}

int hook_prctl(int option, Word b, Word c, Word d, Word e) {
  const SystemCall call{SYS_prctl, {Word(option), b, c, d, e}};
  return static_cast<int>(changes_sandbox(call) ? change_sandbox(call, pass_to_prctl) : pass_to_prctl(call));
}
