// Signals by way of a handler and a pipe, for a system without signalfd.
//
// macOS cannot be relied on for who has sent a signal. Ctrl-C seems to come from the process that wrote to the
// terminal, and the kernel keeps one sender for the whole process, which the next signal overwrites. So `run` and a
// witness may be told different things of one signal.
#include <fcntl.h>

#include "cli/launch/system.h"
#include "collector/platform/platform.h"

namespace tracelens::launch {
namespace {

int signal_pipe = -1;

void write_to_pipe(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const bool tells_of_child = info->si_code >= CLD_EXITED && info->si_code <= CLD_CONTINUED;
  const Signal signal{.number = number,
                      .is_from_process = number != SIGCHLD,
                      .sender = tells_of_child ? 0 : info->si_pid,
                      .is_sender_doubtful = true};
  // A full pipe has hundreds of signals to tell of already.
  [[maybe_unused]] const ssize_t written = write(signal_pipe, &signal, sizeof signal);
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

}  // namespace tracelens::launch
