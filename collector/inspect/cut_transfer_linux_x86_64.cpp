#include "collector/inspect/cut_transfer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "collector/inspect/proc_files.h"

namespace tracelens::inspect {

namespace {

bool is_stream_socket(const platform::ProcessView& view, int descriptor) {
  char protocol[32] = {};
  const std::string path = fmt::format("/proc/self/fd/{}/fd/{}", view.folder.get(), descriptor);
  getxattr(path.c_str(), "system.sockprotoname", protocol, sizeof protocol - 1);
  return std::string_view(protocol).starts_with("TCP") || std::string_view(protocol) == "UNIX-STREAM";
}

}  // namespace

uint64_t bytes_cut_short(const platform::ProcessView& view, const user_regs_struct& registers) {
  const uint64_t flags = registers.r10;
  const bool is_transfer =
      registers.orig_rax == SYS_write || (registers.orig_rax == SYS_sendto && (flags & MSG_DONTWAIT) == 0) ||
      (registers.orig_rax == SYS_recvfrom && (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK)) == MSG_WAITALL);
  const auto moved = static_cast<int64_t>(registers.rax);
  if (!is_transfer || moved <= 0 || registers.rax >= registers.rdx) return 0;
  const auto descriptor = static_cast<int>(registers.rdi);
  const std::string about = view.read(fmt::format("fdinfo/{}", descriptor));
  if (about.empty() || (number_of(about, "flags", 8) & O_NONBLOCK) != 0) return 0;
  // A datagram is short by nature, and a second receive would take the next one.
  if (registers.orig_rax == SYS_recvfrom && !is_stream_socket(view, descriptor)) return 0;
  return registers.rdx - registers.rax;
}

void finish_cut_transfer(const platform::ProcessView& view, pid_t tid, user_regs_struct registers, uint64_t routine) {
  constexpr uint64_t kRedZoneBytes = 128;
  const uint64_t rest = routine != 0 ? bytes_cut_short(view, registers) : 0;
  if (rest == 0) return;
  // As interpose/platform/finish_transfer_linux_x86_64.cpp pops them.
  uint64_t frame[] = {registers.rax, registers.rsi, registers.rdx, registers.rip};
  registers.rsp -= kRedZoneBytes + sizeof frame;
  const iovec from{frame, sizeof frame};
  const iovec to{reinterpret_cast<void*>(registers.rsp), sizeof frame};
  if (process_vm_writev(tid, &from, 1, &to, 1, 0) != sizeof frame) return;
  registers.rsi += registers.rax;
  registers.rdx = rest;
  registers.rax = std::exchange(registers.orig_rax, -1);
  registers.rip = routine;
  ptrace(PTRACE_SETREGS, tid, nullptr, &registers);
}

}  // namespace tracelens::inspect
