#include "cli/launch/attachment.h"

#include <sys/wait.h>

#include "collector/platform/namespaces.h"
#include "collector/platform/platform.h"

namespace tracelens::launch {

Attachment::Attachment(int64_t pid, protocol::Verb last_look, const Summarize& summarize,
                       const std::string& dead_session)
    : pid_(pid) {
  inject::Injector::check(pid);
  collector_.emplace(static_cast<pid_t>(pid), platform::command_of(pid), summarize, server::Starter::attach);
  try {
    injector_.begin(pid, collector_->session(), collector_->pid(), dead_session);
  } catch (const UserError&) {
    collector_->cancel();
    throw;
  }
  collector_->tell({last_look});
}

Attachment::~Attachment() {
  if (collector_) detach();
}

Outcome Attachment::detach(const std::function<void()>& on_wait) {
  Outcome outcome = collector_->hang_up(on_wait);
  inject::Injector::end(pid_, inject::name_in_session(collector_->session()));
  collector_.reset();
  return outcome;
}

Resumption::Resumption(const TracedProcess& process) {
  helper_ = fork_helper(channel_.far);
  if (helper_ < 0) platform::fail("start a helper process");
  if (helper_ == 0) {
    setsid();
    receive(channel_.far);
    try {
      if (TracedProcess latest = process; is_still_traced(latest)) set_paused(latest, true);
    } catch (const UserError&) {  // NOLINT(bugprone-empty-catch): the process has ended
    }
    _exit(0);
  }
  set_paused(process, false);
}

Resumption::~Resumption() {
  channel_.near = Descriptor();
  retry([&] { return waitpid(helper_, nullptr, 0); });
}

}  // namespace tracelens::launch
