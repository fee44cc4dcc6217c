// A program may start under filters that it did not install, and that cannot be read. A traced parent describes its
// own in a variable. Those of a container or a service manager are learned by trying our calls in a child process.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cstdio>

#include "interpose/platform/descriptor_linux.h"
#include "interpose/platform/seccomp_linux.h"
#include "interpose/protocol/pid_namespace.h"

namespace tracelens::platform {
namespace {

using protocol::SystemCall;

constexpr uint64_t kNone = ~uint64_t{0};  // As a descriptor, a signal or an option.

constexpr uint64_t kReadWrite = PROT_READ | PROT_WRITE;
constexpr uint64_t kSparse = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// Each call that the library may make once it has started, with each operation and set of flags, in a form that
// does nothing.
// clang-format off
constexpr SystemCall kProbes[] = {
    {SYS_getpid}, {SYS_gettid}, {SYS_geteuid}, {SYS_sched_yield}, {SYS_restart_syscall}, {SYS_tkill}, {SYS_tgkill},
    {SYS_prctl, {PR_GET_NAME}}, {SYS_prctl, {PR_GET_CHILD_SUBREAPER}}, {SYS_prctl, {PR_SET_PTRACER}},
    {SYS_rt_sigprocmask, {SIG_SETMASK, 0, 0, kMaskBytes}}, {SYS_rt_sigprocmask, {kNone, 0, 0, kMaskBytes}},
    {SYS_rt_sigaction}, {SYS_rt_sigpending}, {SYS_rt_sigtimedwait}, {SYS_rt_tgsigqueueinfo},
    {SYS_sigaltstack}, {SYS_futex, {0, 0}}, {SYS_futex, {0, 1}}, {SYS_futex, {0, 128}}, {SYS_ppoll, {0, 1}},
    {SYS_mmap, {0, 0, kReadWrite, MAP_SHARED}}, {SYS_mmap, {0, 0, kReadWrite, kSparse, kNone}},
    {SYS_mmap, {0, 0, kReadWrite, kSparse | MAP_FIXED, kNone}}, {SYS_mprotect, {1, 0, kReadWrite}},
    {SYS_madvise, {1, 0, MADV_NOHUGEPAGE}}, {SYS_madvise, {1, 0, MADV_WIPEONFORK}}, {SYS_madvise, {1, 0, kNone}},
    {SYS_madvise, {1, 0, MADV_DONTFORK}},
    {SYS_mremap, {1, 0, 0, MREMAP_MAYMOVE}}, {SYS_prlimit64}, {SYS_mlock}, {SYS_mlock2}, {SYS_munlock}, {SYS_mincore},
    {SYS_socket, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC}}, {SYS_socketpair, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC}},
    {SYS_connect, {kNone}}, {SYS_sendmsg, {kNone}}, {SYS_recvmsg, {kNone}},
    {SYS_getsockopt, {kNone, SOL_SOCKET, SO_PEERCRED}}, {SYS_setsockopt, {kNone, SOL_SOCKET, SO_SNDTIMEO}},
    {SYS_faccessat, {kNone}}, {SYS_readlinkat, {kNone}}, {SYS_getcwd}, {SYS_fstat, {kNone}}, {SYS_newfstatat, {kNone}},
    {SYS_pread64, {kNone}}, {SYS_mkdirat, {kNone}}, {SYS_setsid}, {SYS_dup3, {kNone, kNone}}, {kCloseRange, {kNone}},
    {SYS_mprotect, {1, 0, kReadWrite | PROT_EXEC}}, {SYS_renameat, {kNone, 0, kNone}}, {SYS_unlinkat, {kNone}},
    {SYS_fcntl, {kNone, F_GETPIPE_SZ}}, {SYS_fcntl, {kNone, F_OFD_GETLK}}, {SYS_fcntl, {kNone, F_SETFD}}, {SYS_getppid},
#if defined(__x86_64__)
    {SYS_readlink}, {SYS_arch_prctl, {kGetThreadPointer}},
#endif
};
// clang-format on
constexpr size_t kProbeCount = std::size(kProbes);

// Before Linux 5.9 the kernel tells only whether there are any.
uint32_t filters_of(const char* status_path) {
  const Descriptor file(open_for_reading(status_path));
  uint32_t count = 0;
  for_each_line(file, [&](std::string_view line) {
    if (line.starts_with("Seccomp:\t2")) count = 1;
    if (line.starts_with("Seccomp_filters:")) count = leading_number(line.data() + sizeof "Seccomp_filters:");
  });
  return count;
}

bool is_fatal(std::span<const SystemCall> probes) {
  const long child = fork_silently();
  if (child == 0) {
    system_call(SYS_prctl, PR_SET_DUMPABLE, 0, 0, 0, 0);
    for (const SystemCall& probe : probes) call_if_allowed(probe);
    exit_process(0);
  }
  int status = 0;
  if (child > 0) system_call(SYS_wait4, child, &status, kWaitForAll, nullptr);
  return status != 0;
}

// Of probes that are fatal together, visits each that is fatal alone.
template <class Visit>
void for_each_fatal(std::span<const SystemCall> probes, Visit& visit) {
  if (probes.size() == 1) return visit(probes.front());
  for (const auto half : {probes.first(probes.size() / 2), probes.subspan(probes.size() / 2)}) {
    if (is_fatal(half)) for_each_fatal(half, visit);
  }
}

// Writes a filter of our own that refuses the calls which killed, whatever their arguments.
void learn_by_probing() {
  constexpr BpfInstruction kLoadNumber{0x20, 0, 0, 0};
  constexpr uint16_t kJumpIfEqual = 0x15;
  constexpr uint16_t kReturn = 0x06;
  if (!is_fatal(kProbes)) return;
  // A child that dies of keeping its core to itself can tell nothing.
  if (is_fatal({})) return refuse_all_calls();
  BpfInstruction program[2 * kProbeCount + 2] = {kLoadNumber};
  size_t length = 1;
  const auto refuse = [&](const SystemCall& probe) {
    program[length++] = {kJumpIfEqual, 0, 1, static_cast<uint32_t>(probe.number)};
    program[length++] = {kReturn, 0, 0, kSeccompKill};
  };
  for_each_fatal(kProbes, refuse);
  program[length++] = {kReturn, 0, 0, kSeccompAllow};
  obey_filter({program, length});
}

}  // namespace

void learn_inherited_sandbox(const char* description, int collector_pid) {
  protocol::make_system_call = call_if_allowed;
  // The loader has made these same calls.
  const uint32_t count = filters_of("/proc/self/status");
  // The program may have been started by way of a chroot with no /proc, so a description counts either way.
  if (description != nullptr) obey_described_filters(description);
  if (count <= known_filter_count()) return;
  // Even a fork may be fatal. Only the filters that a collector has started under are known to allow it.
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/status", collector_pid);
  const bool may_fork =
      (collector_pid == 0 || count <= filters_of(path)) && !protocol::forks_into_other_pid_namespace();
  may_fork ? learn_by_probing() : refuse_all_calls();
  count_filters(static_cast<int>(count - known_filter_count()));
}

size_t describe_sandbox(char* text, size_t capacity) {
  return known_filter_count() == 0 ? 0 : describe_filters(text, capacity);
}

}  // namespace tracelens::platform
