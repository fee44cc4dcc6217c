// When a look into a process can be trusted, and what the profile says where there was none.
#include "collector/server/live_process.h"

namespace tracelens::server {

bool LiveProcess::has_every_block() const {
  return !has_stopped_early() && lost_events() == 0 && state_.untraced.empty() &&
         state_.shared.settings.sample_bytes == 0;
}

std::string LiveProcess::why_not_scanned() const {
  if (!state_.untraced.empty()) return "the process was not traced";
  if (state_.shared.settings.sample_bytes != 0) return "allocations were sampled, and a scan needs every block";
  if (!has_every_block()) return "some of the process's events are missing";
  if (was_paused_) return "recording was paused or delayed, so a leak from that time would be missed";
  if (state_.heap.unseen_frees() != 0) return "some blocks were freed by a function that is not traced";
  return "";
}

inspect::Findings LiveProcess::inspect(bool with_leaks, const std::function<void()>& meanwhile) {
  inspect::Findings findings;
  if (has_every_block()) {
    findings = inspect::inspect({arrival_.view, state_, merger_.streams(), memory_->header(), meanwhile},
                                with_leaks && why_not_scanned().empty());
  }
  // Asked again, since more records have been read.
  if (std::string reason = why_not_scanned(); !reason.empty()) {
    findings.leaks.reset();
    findings.leaks_unknown = std::move(reason);
  } else if (!with_leaks) {
    findings.leaks_unknown = "the snapshot was taken without --leaks";
  }
  return findings;
}

void LiveProcess::describe_findings(profile::Process& process) const {
  if (at_exit_ && process.ending != profile::Ending::exec) return at_exit_->describe(process);
  process.leaks_unknown = why_not_scanned();
  if (!process.leaks_unknown.empty()) return;
  if (process.ending == profile::Ending::running) {
    process.leaks_unknown = "the process was still running. `tracelens snapshot PID --leaks` scans it";
  } else if (process.ending == profile::Ending::exec) {
    process.leaks_unknown = "the process ended in an exec";
  } else {
    // Its parent may yet tell which.
    process.leaks_unknown = "the process was killed, or ended without passing through libc's exit";
  }
}

}  // namespace tracelens::server
