#include "cli/launch/terminal.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

namespace tracelens::launch {

JobTerminal::JobTerminal() {
  // The rest of a pipeline is in our group, and may be a pager that needs the terminal more.
  struct stat output {};
  if (getpgrp() != getpid() || (fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode))) return;
  terminal_ = Descriptor(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

JobTerminal::~JobTerminal() {
  if (terminal_ && tcgetpgrp(terminal_.get()) == program_group_) give_to(getpgrp());
}

void JobTerminal::follow(pid_t program) {
  if (!terminal_ || getpgid(program) != program || getsid(program) != getsid(0)) return;
  const bool has_just_left = std::exchange(program_group_, program) != program;
  if (tcgetpgrp(terminal_.get()) != getpgrp()) return;
  give_to(program);
  // Any of its processes that has read the terminal meanwhile was stopped for it.
  if (has_just_left) kill(-program, SIGCONT);
}

void JobTerminal::give_to(pid_t group) const {
  // From the background, this call is allowed only with SIGTTOU blocked.
  sigset_t output_stop;
  sigset_t old_mask;
  sigemptyset(&output_stop);
  sigaddset(&output_stop, SIGTTOU);
  sigprocmask(SIG_BLOCK, &output_stop, &old_mask);
  tcsetpgrp(terminal_.get(), group);
  sigprocmask(SIG_SETMASK, &old_mask, nullptr);
}

}  // namespace tracelens::launch
