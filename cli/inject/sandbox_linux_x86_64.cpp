#include "cli/inject/sandbox.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/audit.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>

#include "collector/inspect/proc_files.h"

namespace tracelens::inject {
namespace {

struct NeededCall {
  const char* name;
  long number;
  std::initializer_list<uint64_t> arguments;
  bool is_for_loading = false;
};

constexpr uint64_t kReadWrite = PROT_READ | PROT_WRITE;
constexpr uint64_t kNoFile = ~uint64_t{0};
constexpr uint64_t kSomeFile = 100;
constexpr uint64_t kSomeBytes = 4096;

// The stub's, the loader's and the allocator's. The library checks each of its own before it makes it.
const NeededCall kNeededCalls[] = {
    {"rt_sigprocmask", SYS_rt_sigprocmask, {SIG_SETMASK, 1, 0, 8}},
    {"mmap", SYS_mmap, {0, kSomeBytes, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS, kNoFile}},
    {"mmap", SYS_mmap, {0, kSomeBytes, kReadWrite, MAP_SHARED, kSomeFile}},
    {"munmap", SYS_munmap, {}},
    {"mremap", SYS_mremap, {0, 0, 0, MREMAP_MAYMOVE}},
    {"mprotect", SYS_mprotect, {0, kSomeBytes, PROT_READ}},
    {"mprotect", SYS_mprotect, {0, kSomeBytes, kReadWrite}},
    {"socket", SYS_socket, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC}},
    {"connect", SYS_connect, {kSomeFile}},
    {"sendto", SYS_sendto, {kSomeFile, 1, 8, MSG_NOSIGNAL}},
    {"recvfrom", SYS_recvfrom, {kSomeFile, 1, kSomeBytes, MSG_WAITALL}},
    {"sendmsg", SYS_sendmsg, {kSomeFile}},
    {"recvmsg", SYS_recvmsg, {kSomeFile}},
    {"ppoll", SYS_ppoll, {}},
    {"close", SYS_close, {kSomeFile}},
    {"futex", SYS_futex, {}},
    {"getpid", SYS_getpid, {}},
    {"openat", SYS_openat, {static_cast<uint32_t>(AT_FDCWD), 1, O_RDONLY | O_CLOEXEC}, true},
    {"read", SYS_read, {kSomeFile}, true},
    {"pread64", SYS_pread64, {kSomeFile}, true},
    {"fstat", SYS_fstat, {kSomeFile}, true},
    {"newfstatat", SYS_newfstatat, {kSomeFile}, true},
    {"brk", SYS_brk, {}, true},
    {"mmap of code", SYS_mmap, {1, kSomeBytes, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, kSomeFile}, true},
};

// Before Linux 5.9 the kernel tells only whether there are any.
uint32_t count_filters(const std::string& status) {
  return std::max<uint32_t>(inspect::number_of(status, "Seccomp_filters"), inspect::number_of(status, "Seccomp") != 0);
}

}  // namespace

Sandbox::Sandbox(const Target& target) : pid_(target.pid) {
  constexpr int kAdministrator = 21;  // CAP_SYS_ADMIN
  constexpr uint64_t kStrictMode = 1;
  for (const std::string& tid : inspect::list_folder(target.view.folder, "task")) {
    const std::string status = target.view.read("task/" + tid + "/status");
    if (inspect::number_of(status, "Seccomp") == kStrictMode) {
      throw refusal(pid_, "it is in seccomp's strict mode, which would kill it. Trace it without its sandbox");
    }
    count_ = std::max(count_, count_filters(status));
  }
  if (count_ == 0) filters_.emplace();
  const platform::ProcessView self{Descriptor(open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
  const std::string own = self.read("status");
  is_ours_too_ = count_ != 0 && count_filters(own) == count_;
  if (is_ours_too_) filters_.emplace();
  const bool may_read = count_filters(own) == 0 && (inspect::number_of(own, "CapEff", 16) >> kAdministrator & 1) != 0;
  if (filters_ || may_read) return;
  throw refusal(pid_, fmt::format("it has a seccomp filter, which might kill it, and which only root on the host can "
                                  "read. Attach as that, or {}",
                                  kStartItWaiting));
}

bool Sandbox::is_told_by(const std::string& thread_status) const { return count_filters(thread_status) >= count_; }

void Sandbox::read_filters(pid_t tid) {
  constexpr size_t kLongestFilter = 4096;
  if (filters_) return;
  std::vector<std::vector<platform::BpfInstruction>> filters;
  for (;;) {
    std::vector<platform::BpfInstruction> filter(kLongestFilter);
    const long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, filters.size(), filter.data());
    if (length <= 0) break;
    filter.resize(length);
    filters.push_back(std::move(filter));
  }
  if (filters.size() < count_) {
    throw refusal(pid_, fmt::format("it has a seccomp filter, which might kill it, and which this kernel does not let "
                                    "us read. Next time, {}",
                                    kStartItWaiting));
  }
  filters_ = std::move(filters);
}

bool Sandbox::allows(long number, std::initializer_list<uint64_t> arguments) const {
  platform::BpfInput input{static_cast<int32_t>(number), AUDIT_ARCH_X86_64};
  std::ranges::copy(arguments, input.arguments);
  return filters_ && std::ranges::all_of(*filters_, [&](const auto& filter) {
           const uint32_t action = platform::run_filter(filter, input) & 0xffff0000;
           return action == platform::kSeccompAllow || action == platform::kSeccompLog;
         });
}

void Sandbox::require_calls(bool loads_library, bool is_musl) const {
  // With these, musl's dlopen gives the other threads their thread-local storage.
  const bool can_load_in_musl =
      allows(SYS_membarrier) && allows(SYS_rt_sigaction) && allows(SYS_tkill) && allows(SYS_fcntl);
  if (loads_library && is_musl && !can_load_in_musl) {
    throw refusal(pid_, fmt::format("its seccomp filter forbids membarrier, rt_sigaction, tkill or fcntl, which musl's "
                                    "dlopen needs. Allow those, or {}",
                                    kStartItWaiting));
  }
  for (const NeededCall& call : kNeededCalls) {
    if (allows(call.number, call.arguments) || (call.is_for_loading && !loads_library)) continue;
    throw refusal(pid_, fmt::format("its seccomp filter forbids {}, which attaching needs. Allow that, or {}",
                                    call.name, kStartItWaiting));
  }
}

bool Sandbox::allows_restart() const { return allows(SYS_restart_syscall); }

bool Sandbox::allows_look_at_signals() const { return allows(SYS_rt_sigpending) && allows(SYS_rt_sigaction); }

bool Sandbox::allows_memory_file() const { return allows(SYS_memfd_create, {1, MFD_CLOEXEC}); }

std::string Sandbox::describe() const {
  if (count_ == 0 || !filters_) return "";
  std::string text = std::to_string(std::max<size_t>(count_, filters_->size()));
  for (const auto& filter : *filters_) {
    const std::span bytes(reinterpret_cast<const uint8_t*>(filter.data()), filter.size() * sizeof filter.front());
    text += fmt::format(":{:02x}", fmt::join(bytes, ""));
  }
  return text;
}

}  // namespace tracelens::inject
