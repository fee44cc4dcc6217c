#include <fcntl.h>
#include <libproc.h>
#include <sys/proc.h>

#include "cli/launch/system.h"
#include "collector/platform/platform.h"

namespace tracelens::launch {
namespace {

int signal_pipe = -1;

void write_to_pipe(int number, siginfo_t* info, void*) {
  const int saved_errno = errno;
  const bool is_news_of_child = number == SIGCHLD && info->si_code >= CLD_EXITED && info->si_code <= CLD_CONTINUED;
  const bool is_from_process = info->si_pid != 0 && !is_news_of_child;
  const Signal signal{number, info->si_code, is_from_process, is_from_process ? info->si_pid : 0, info->si_uid};
  write(signal_pipe, &signal, sizeof signal);
  errno = saved_errno;
}

}  // namespace

SignalSource::SignalSource() {
  int ends[2];
  if (pipe(ends) != 0) platform::fail("watch for signals");
  for (const int end : ends) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
    fcntl(end, F_SETFL, O_NONBLOCK);
  }
  // The pipe stays open for as long as the handlers stay.
  descriptor_ = Descriptor(fcntl(ends[0], F_DUPFD_CLOEXEC, 0));
  signal_pipe = ends[1];

  struct sigaction action {};
  action.sa_sigaction = write_to_pipe;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (int number = 1; number < NSIG; ++number) {
    // A handler that returns from a fault of our own would run for ever.
    if (number != SIGSEGV && number != SIGBUS && number != SIGILL) sigaction(number, &action, nullptr);
  }
  sigprocmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
}

std::optional<Signal> SignalSource::take() const {
  Signal signal;
  if (read(descriptor_.get(), &signal, sizeof signal) != sizeof signal) return std::nullopt;
  return signal;
}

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

}  // namespace tracelens::launch
