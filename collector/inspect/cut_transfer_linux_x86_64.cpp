#include "collector/inspect/cut_transfer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "collector/inspect/proc_files.h"
#include "interpose/protocol/cut_transfer_linux.h"

namespace tracelens::inspect {

namespace {

bool is_stream_socket(const platform::ProcessView& view, int descriptor) {
  char protocol[32] = {};
  const std::string path = fmt::format("/proc/self/fd/{}/fd/{}", view.folder.get(), descriptor);
  getxattr(path.c_str(), "system.sockprotoname", protocol, sizeof protocol - 1);
  return std::string_view(protocol).starts_with("TCP") || std::string_view(protocol) == "UNIX-STREAM";
}

bool is_pipe(const platform::ProcessView& view, int descriptor) {
  struct stat status {};
  return fstatat(view.folder.get(), fmt::format("fd/{}", descriptor).c_str(), &status, 0) != 0 ||
         S_ISFIFO(status.st_mode);
}

}  // namespace

bool write_to_stack(pid_t tid, uint64_t address, const void* from, size_t bytes) {
  const iovec ours{const_cast<void*>(from), bytes};
  const iovec theirs{reinterpret_cast<void*>(address), bytes};
  // This makes a main thread's stack grow.
  ptrace(PTRACE_PEEKDATA, tid, theirs.iov_base, nullptr);
  return process_vm_writev(tid, &ours, 1, &theirs, 1, 0) == static_cast<ssize_t>(bytes);
}

bool prepare_rest_of_transfer(const platform::ProcessView& view, pid_t tid, user_regs_struct& registers) {
  const protocol::EndedCall call{
      static_cast<long>(registers.orig_rax),
      {registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9},
      static_cast<int64_t>(registers.rax),
      registers.rsp,
      registers.rip};
  const std::optional<protocol::RestOfTransfer> rest = plan_rest(call, [tid](uint64_t address, auto& value) {
    const iovec ours{&value, sizeof value};
    const iovec theirs{reinterpret_cast<void*>(address), sizeof value};
    return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == sizeof value;
  });
  if (!rest) return false;
  const int descriptor = call.descriptor_that_blocks();
  const std::string about = view.read(fmt::format("fdinfo/{}", descriptor));
  if (about.empty() || (number_of(about, "flags", 8) & O_NONBLOCK) != 0) return false;
  if (protocol::is_receive(call.number) && !is_stream_socket(view, descriptor)) return false;
  if (protocol::has_two_descriptors(call.number) && is_pipe(view, descriptor)) return false;
  const uint64_t frame = protocol::RestOfTransfer::address_below(registers.rsp);
  if (!write_to_stack(tid, frame, &*rest, sizeof *rest)) return false;
  registers.rsp = frame;
  registers.orig_rax = -1;
  return true;
}

}  // namespace tracelens::inspect
