#include <sys/signalfd.h>

#include "cli/launch/system.h"
#include "collector/platform/platform.h"

namespace tracelens::launch {

SignalSource::SignalSource() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  descriptor_ = Descriptor(signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!descriptor_) platform::fail("watch for signals");
}

std::optional<Signal> SignalSource::take() const {
  signalfd_siginfo info{};
  if (read(descriptor_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  const bool is_from_process = info.ssi_code == SI_USER || info.ssi_code == SI_QUEUE || info.ssi_code == SI_TKILL;
  return Signal{.number = static_cast<int>(info.ssi_signo),
                .code = info.ssi_code,
                .is_from_process = is_from_process,
                .sender = is_from_process ? static_cast<pid_t>(info.ssi_pid) : 0,
                .sender_user = info.ssi_uid,
                .value = info.ssi_ptr};
}

}  // namespace tracelens::launch
