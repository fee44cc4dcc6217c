// When a look into a process can be trusted, and what the profile says where there was none.
#include "collector/inspect/hidden_heaps.h"
#include "collector/server/live_process.h"

namespace tracelens::server {

bool LiveProcess::has_every_block() const {
  return !has_stopped_early() && lost_events() == 0 && state_.untraced.empty() &&
         state_.shared.settings.sample_bytes == 0;
}

std::optional<profile::Notice> LiveProcess::why_not_scanned() const {
  using namespace profile::unscanned;
  if (!state_.untraced.empty()) return {{kUntraced, "the process was not traced"}};
  if (state_.shared.settings.sample_bytes != 0) {
    return {{kSampled, "allocations were sampled, and a scan needs every block"}};
  }
  if (!has_every_block()) return {{kOther, "some of the process's events are missing"}};
  if (state_.heap.unseen_frees() != 0) return {{kOther, "some blocks were freed by a function that is not traced"}};
  return std::nullopt;
}

inspect::Findings LiveProcess::inspect(bool with_leaks, const std::function<void()>& meanwhile) {
  inspect::Findings findings;
  if (has_every_block()) {
    findings = inspect::inspect({arrival_.view, state_, merger_.streams(), memory_->header(), meanwhile},
                                with_leaks && !why_not_scanned());
  }
  // Asked again, since more records have been read.
  if (const std::optional<profile::Notice> reason = why_not_scanned()) {
    findings.give_up(*reason);
  } else if (!with_leaks) {
    findings.give_up({profile::unscanned::kNoScan, "the snapshot was taken without --leaks"});
  }
  return findings;
}

void LiveProcess::describe_findings(profile::Process& process) const {
  using namespace profile::unscanned;
  process.is_partly_recorded = was_paused_;
  process.hidden_heaps = inspect::find_hidden_heaps(arrival_.view, state_);
  if (at_exit_ && process.ending != profile::Ending::exec) return at_exit_->describe(process);
  inspect::Findings findings;
  if (const std::optional<profile::Notice> reason = why_not_scanned()) {
    findings.give_up(*reason);
  } else if (process.ending == profile::Ending::running) {
    findings.give_up({kRunning, "the process was still running. `tracelens snapshot PID --leaks` scans it"});
  } else if (process.ending == profile::Ending::exec) {
    findings.give_up({kExec, "the process ended in an exec"});
  } else {
    // Its parent may yet tell which.
    findings.give_up({kKilled, "the process was killed, or ended without passing through libc's exit"});
  }
  findings.describe(process);
}

}  // namespace tracelens::server
