#include "cli/inject/system_calls.h"

#include <sys/socket.h>
#include <sys/syscall.h>

namespace tracelens::inject {
namespace {

// What the kernel leaves as the result of a call that it means to start again.
constexpr int64_t kRestartIfHandlerAgrees = -512;  // ERESTARTSYS
constexpr int64_t kRestartAlways = -513;           // ERESTARTNOINTR
constexpr int64_t kRestartUnlessHandled = -514;    // ERESTARTNOHAND
constexpr int64_t kRestartWithDeadline = -516;     // ERESTART_RESTARTBLOCK

constexpr long kEpollPwait2 = 441;
constexpr uint64_t kCallBytes = 2;

bool is_among(long number, std::initializer_list<long> numbers) { return std::ranges::count(numbers, number) != 0; }

// A thread that waits for a lock may hold another: the allocator takes several, and so does fork.
Wait kind_of_futex_wait(const Target& target, const SystemCall& call) {
  constexpr uint64_t kCommandBits = 0x7f;
  constexpr uint64_t kWait = 0;
  constexpr uint64_t kWaitForBits = 9;
  constexpr int32_t kContendedGlibcLock = 2;
  const uint64_t command = call.arguments[1] & kCommandBits;
  const auto value = static_cast<int32_t>(call.arguments[2]);
  const bool is_lock = target.is_musl ? value < 0 : value == kContendedGlibcLock;
  return command == kWaitForBits || (command == kWait && !is_lock) ? Wait::goes_on : Wait::unsuitable;
}

}  // namespace

SystemCall SystemCall::of(const user_regs_struct& registers) {
  return {static_cast<long>(registers.orig_rax),
          {registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9}};
}

Wait kind_of_wait(const Target& target, const SystemCall& call) {
  const auto& arguments = call.arguments;
  switch (call.number) {
    case SYS_futex:
      return kind_of_futex_wait(target, call);
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return static_cast<int>(arguments[3]) < 0 ? Wait::goes_on : Wait::starts_over;
    case SYS_recvfrom:
      if ((arguments[3] & MSG_WAITALL) == 0) return Wait::goes_on;
      return (arguments[3] & MSG_PEEK) == 0 ? Wait::transfer : Wait::unsuitable;
    case SYS_recvmsg: {
      if ((arguments[2] & MSG_WAITALL) == 0) return Wait::goes_on;
      const bool takes_descriptors = target.memory.read<msghdr>(arguments[1]).msg_control != nullptr;
      return (arguments[2] & MSG_PEEK) == 0 && !takes_descriptors ? Wait::transfer : Wait::unsuitable;
    }
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
    case SYS_splice:
      return Wait::transfer;
    default:
      break;
  }
  if (is_among(call.number, {SYS_read,      SYS_readv,           SYS_accept,          SYS_accept4,
                             SYS_poll,      SYS_ppoll,           SYS_select,          SYS_pselect6,
                             SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_wait4,
                             SYS_waitid,    SYS_pause,           SYS_rt_sigsuspend,   SYS_msgrcv,
                             SYS_semop,     SYS_flock,           SYS_fcntl,           SYS_mq_timedreceive})) {
    return Wait::goes_on;
  }
  constexpr long kIoUringEnter = 426;
  const bool starts_over =
      is_among(call.number, {kEpollPwait2, SYS_rt_sigtimedwait, SYS_semtimedop, SYS_io_getevents}) ||
      (call.number == kIoUringEnter && static_cast<uint32_t>(arguments[1]) == 0);
  return starts_over ? Wait::starts_over : Wait::unsuitable;
}

bool swaps_signal_mask(const SystemCall& call) {
  const auto& arguments = call.arguments;
  return call.number == SYS_rt_sigsuspend || (call.number == SYS_ppoll && arguments[3] != 0) ||
         (call.number == SYS_pselect6 && arguments[5] != 0) || (call.number == SYS_epoll_pwait && arguments[4] != 0);
}

bool manages_memory(const SystemCall& call) {
  return is_among(call.number, {SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_brk, SYS_futex,
                                SYS_clone, SYS_fork, SYS_vfork, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_execve});
}

bool was_interrupted(const user_regs_struct& registers) {
  const auto result = static_cast<int64_t>(registers.rax);
  const long number = SystemCall::of(registers).number;
  // A descriptor is gone even if close fails with EINTR.
  return number >= 0 &&
         ((result == -EINTR && number != SYS_close) ||
          is_among(result, {kRestartIfHandlerAgrees, kRestartAlways, kRestartUnlessHandled, kRestartWithDeadline}));
}

Fails set_up_restart(user_regs_struct& registers, bool keeps_deadline) {
  if (!was_interrupted(registers)) return Fails::never;
  const auto result = static_cast<int64_t>(registers.rax);
  registers.rax = result == kRestartWithDeadline && keeps_deadline ? SYS_restart_syscall : registers.orig_rax;
  registers.rip -= kCallBytes;
  if (result == kRestartAlways) return Fails::never;
  return result == kRestartIfHandlerAgrees ? Fails::unless_handler_restarts : Fails::for_any_handler;
}

void leave_restart_to_kernel(user_regs_struct& registers, bool keeps_deadline) {
  const auto result = static_cast<int64_t>(registers.rax);
  if (was_interrupted(registers) && (result == -EINTR || (result == kRestartWithDeadline && !keeps_deadline))) {
    registers.rax = kRestartUnlessHandled;
  }
}

}  // namespace tracelens::inject
