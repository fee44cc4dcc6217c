#include <libproc.h>
#include <sys/proc.h>

#include "cli/launch/system.h"

namespace tracelens::launch {

bool send_signal(pid_t receiver, const Signal& signal) {
  kill(receiver, signal.number);
  return true;
}

bool is_queued(int) { return false; }

void await_group_signals() {}

ProcessState state_of(pid_t process) {
  proc_bsdshortinfo info{};
  if (proc_pidinfo(process, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) != sizeof info) return ProcessState::unknown;
  // macOS keeps the difference between running and waiting for each thread only.
  return info.pbsi_status == SSTOP ? ProcessState::stopped : ProcessState::waiting;
}

void rename_process(const std::string&, const std::vector<std::string>&) {}

void adopt_orphans() {}

bool has_other_libc() { return false; }

}  // namespace tracelens::launch
