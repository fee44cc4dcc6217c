#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <climits>
#include <cstring>
#include <filesystem>

#include "cli/launch/system.h"
#include "collector/platform/platform.h"
#include "interpose/protocol/program.h"

namespace tracelens::launch {
namespace {

std::string read_process_file(const std::string& process, const char* name) {
  const std::string folder = "/proc/" + process;
  return platform::ProcessView{Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))}.read(name);
}

}  // namespace

bool send_signal(pid_t receiver, const Signal& signal) {
  if (signal.code != SI_QUEUE) {
    kill(receiver, signal.number);
    return true;
  }
  // The kernel lets only this kind of signal keep its first sender.
  siginfo_t info{};
  info.si_signo = signal.number;
  info.si_code = SI_QUEUE;
  info.si_pid = signal.sender;
  info.si_uid = signal.sender_user;
  info.si_ptr = reinterpret_cast<void*>(signal.value);
  return syscall(SYS_rt_sigqueueinfo, receiver, signal.number, &info) == 0 || errno != EAGAIN;
}

bool is_queued(int number) { return number >= SIGRTMIN; }

// The kernel signals a group under a lock on its list of tasks. setpgid waits for that lock, and then finds no such
// pid.
void await_group_signals() { setpgid(INT_MAX, 0); }

ProcessState state_of(pid_t process) {
  // A /proc that belongs to another pid namespace tells of other processes.
  std::error_code ignored;
  if (std::filesystem::read_symlink("/proc/self", ignored) != std::to_string(getpid())) return ProcessState::unknown;
  const std::string stat = read_process_file(std::to_string(process), "stat");
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return ProcessState::unknown;
  switch (stat[name_end + 2]) {
    case 'R':
    case 'D':
      return ProcessState::running;
    case 'T':
      return ProcessState::stopped;
    default:
      return ProcessState::waiting;
  }
}

void rename_process(const std::string& name, const std::vector<std::string>& arguments) {
  prctl(PR_SET_NAME, name.c_str());
  const std::string old_line = read_process_file("self", "cmdline");
  // Under an emulator, or when started by the loader, the line in /proc is not the one that begins at argv[0].
  char* const start = program_invocation_name;
  if (old_line.empty() || std::strcmp(start, old_line.c_str()) != 0) return;
  std::string line = name;
  for (const std::string& argument : arguments) line += '\0' + argument;
  line.resize(old_line.size() - 1);
  line.copy(start, line.size());
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

bool has_other_libc() {
  using protocol::ProgramKind;
  // The shell tells best, since a system may have a second loader for a few programs.
  const ProgramKind shell = protocol::kind_of_program(AT_FDCWD, "/bin/sh");
  if (shell == ProgramKind::alike || shell == ProgramKind::other_libc) return shell == ProgramKind::other_libc;
  const bool is_x86 = protocol::kOwnMachine == EM_X86_64;
  const bool has_musl = access(is_x86 ? "/lib/ld-musl-x86_64.so.1" : "/lib/ld-musl-aarch64.so.1", F_OK) == 0;
  const bool has_glibc = access(is_x86 ? "/lib64/ld-linux-x86-64.so.2" : "/lib/ld-linux-aarch64.so.1", F_OK) == 0;
  return has_musl != has_glibc && has_musl != protocol::kIsMusl;
}

}  // namespace tracelens::launch
