#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/read_link.h"
#include "collector/platform/platform.h"
#include "collector/platform/probe_linux.h"
#include "collector/platform/stat_linux.h"

namespace tracelens::platform {
namespace {

std::string read_file(int folder, const std::string& name) {
  const Descriptor file(openat(folder, name.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  char buffer[16384];
  for (ssize_t got = 0; file && (got = read(file.get(), buffer, sizeof buffer)) > 0;) text.append(buffer, got);
  return text;
}

// A process whose first thread has ended also shows as a zombie.
bool is_zombie(const std::string& stat) { return stat_field(stat, 3) == "Z" && stat_field(stat, 20) == "1"; }

// Under an emulator the first mapping is the program's, but the executable is the emulator.
bool is_mapped_first(const Descriptor& file, uint64_t address, const std::string& maps) {
  struct stat status {};
  fstat(file.get(), &status);
  return maps.starts_with(fmt::format("{:08x}-", address)) &&
         maps.find(fmt::format(" {} ", status.st_ino)) < maps.find('\n');
}

// Linux 5.3 added it, and older headers do not have its number, which is the same on every CPU.
constexpr long kPidfdOpen = 434;

// PIDFD_GET_INFO, from Linux 6.15.
struct PidfdInfo {
  static constexpr uint64_t kExit = 1 << 3;
  uint64_t mask = kExit;
  uint64_t control_group = 0;
  uint32_t ids[11] = {};
  int32_t exit_code = 0;
};

}  // namespace

ProcessHandle::ProcessHandle(int64_t pid) : pid_(pid), descriptor_(static_cast<int>(syscall(kPidfdOpen, pid, 0))) {
  was_gone_ = !descriptor_ && (errno == ESRCH || errno == EINVAL);
}

bool tells_status_of_any_process() {
  // The request exists from Linux 6.13, two releases before its answer has the status.
  utsname system{};
  std::pair<int, int> release;
  uname(&system);
  std::sscanf(system.release, "%d.%d", &release.first, &release.second);
  PidfdInfo info;
  return release >= std::pair(6, 15) &&
         ioctl(ProcessHandle(getpid()).descriptor(), _IOWR(0xff, 11, PidfdInfo), &info) == 0;
}

bool has_seccomp_filter() {
  const ProcessView self{Descriptor(open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
  return self.status().seccomp_filters != 0;
}

bool probe_safely(bool (*probe)()) {
  if (!has_seccomp_filter()) return probe();
  // With no signal at its end, since SIGCHLD may be ignored.
  const long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    _exit(probe() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && retry([&] { return waitpid(child, &status, __WALL); }) == child && status == 0;
}

bool may_use_debugger_calls() {
  static const bool is_safe = !has_seccomp_filter() || probe_safely([] {
    for (const long call : {SYS_ptrace, SYS_process_vm_readv, SYS_timer_create}) syscall(call, -1L, 0L, 0L, 0L, 0L, 0L);
    return true;
  });
  return is_safe;
}

bool ProcessHandle::has_ended() const {
  if (descriptor_) {
    pollfd ended{descriptor_.get(), POLLIN, 0};
    return poll(&ended, 1, 0) > 0;
  }
  return was_gone_ || (kill(static_cast<pid_t>(pid_), 0) != 0 && errno == ESRCH) ||
         is_zombie(read_file(AT_FDCWD, fmt::format("/proc/{}/stat", pid_)));
}

std::optional<int> ProcessHandle::wait_status() const {
  // A zombie shows 0 to those who may not look at it.
  const std::string stat = read_file(AT_FDCWD, fmt::format("/proc/{}/stat", pid_));
  if (const int status = std::atoi(stat_field(stat, 52).c_str()); is_zombie(stat) && status != 0) return status;
  PidfdInfo info;
  if (ioctl(descriptor_.get(), _IOWR(0xff, 11, PidfdInfo), &info) != 0 || (info.mask & PidfdInfo::kExit) == 0) {
    return std::nullopt;
  }
  return info.exit_code;
}

std::string ProcessView::read(const std::string& name) const { return folder ? read_file(folder.get(), name) : ""; }

int64_t ProcessView::parent_pid() const { return std::atoll(stat_field(read("stat"), 4).c_str()); }

uint64_t ProcessView::start_ticks() const { return std::strtoull(stat_field(read("stat"), 22).c_str(), nullptr, 10); }

void ProcessView::open_missing() {
  // Its root may have no /proc.
  if (!folder && pid > 0)
    folder = Descriptor(open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const auto& [file, name] : {std::pair(&memory, "mem"), {&maps, "maps"}, {&pagemap, "pagemap"}}) {
    if (folder && !*file) *file = Descriptor(openat(folder.get(), name, O_RDONLY | O_CLOEXEC));
  }
}

ProcessView::Status ProcessView::status(int64_t tid) const {
  const std::string text = read(tid == 0 ? "status" : fmt::format("task/{}/status", tid));
  const auto number = [&](std::string_view label) -> uint64_t {
    const size_t at = text.find(label);
    return at == std::string::npos ? 0 : std::strtoull(text.c_str() + at + label.size(), nullptr, 10);
  };
  // Before Linux 5.9 the kernel tells only whether there is a filter.
  const uint64_t filters = std::max<uint64_t>(number("\nSeccomp_filters:"), number("\nSeccomp:") == 2 ? 1 : 0);
  return {number("\nVmRSS:") << 10, number("\nVmHWM:") << 10, static_cast<uint32_t>(filters)};
}

std::string ProcessView::thread_name(int64_t tid) const {
  std::string name = read(fmt::format("task/{}/comm", tid));
  if (!name.empty()) name.pop_back();
  return name;
}

std::string ProcessView::working_folder() const { return read_link(folder.get(), "cwd"); }

Descriptor ProcessView::open_module(std::string& path, bool is_executable, uint64_t address) const {
  const auto open_at = [&](const std::string& name) {
    return Descriptor(openat(folder.get(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  };
  // The process may have changed folder since it loaded the module. A name with no slash is the vDSO's.
  if (!path.starts_with('/') && (is_executable || path.find('/') != std::string::npos)) {
    const std::string maps = "\n" + read("maps");
    const size_t line = maps.find(fmt::format("\n{:08x}-", address));
    const size_t start = maps.find_first_of("/\n", line == std::string::npos ? maps.size() : line + 1);
    std::error_code ignored;
    path = start < maps.size() && maps[start] == '/'
               ? maps.substr(start, maps.find('\n', start) - start)
               : std::filesystem::absolute(path, ignored).lexically_normal().string();
  }
  // This finds even a deleted program. The process waits while its modules are opened, so it has not become another.
  if (is_executable) {
    if (Descriptor file = open_at("exe"); file && is_mapped_first(file, address, read("maps"))) return file;
  }
  if (!path.starts_with('/')) return Descriptor();
  Descriptor file = open_at("root" + path);
  return file ? std::move(file) : open_at(path);
}

}  // namespace tracelens::platform
