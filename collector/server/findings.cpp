// When a process is looked into, whether the look can be trusted, and what the profile says where there was none.
#include <fmt/format.h>

#include "base/units.h"
#include "collector/inspect/hidden_heaps.h"
#include "collector/server/live_process.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::server {
namespace {

using inspect::Undetermined;
using Stage = inspect::Inspection::Stage;
namespace unscanned = profile::unscanned;

Undetermined took_too_long(uint64_t limit_ns) {
  return {fmt::format("the scan was given up, as an exit is held for {} at most. Raise --exit-wait, or give it 0",
                      format_duration(limit_ns)),
          unscanned::kTimeout};
}

// The stack that reserved a GC heap, or that last gave a part of it back, says nothing of why it grows.
void name_gc_heap(const inspect::Findings& findings, decode::ProcessState& state) {
  for (const inspect::Span span : findings.gc_heap) {
    state.mappings.reassign(span.start, span.end,
                            state.shared.stacks.descend({}, jit::kGcHeapAddress + 1, state.space));
  }
}

}  // namespace

bool LiveProcess::has_every_block() const {
  return !has_stopped_early() && lost_events() == 0 && state_.untraced.empty() &&
         state_.shared.settings.sample_bytes == 0;
}

std::optional<Undetermined> LiveProcess::why_not_scanned() const {
  if (!state_.untraced.empty()) return Undetermined{"the process was not traced", unscanned::kUntraced};
  if (state_.shared.settings.sample_bytes != 0) {
    return Undetermined{"allocations were sampled, and a scan needs every block", unscanned::kSampled};
  }
  if (!has_every_block()) return Undetermined{"some of the process's events are missing"};
  if (state_.heap.unseen_frees() != 0) return Undetermined{"some blocks were freed by a function that is not traced"};
  if (state_.advice.has_discarded_arena) return Undetermined{"it has discarded the blocks of a jemalloc arena at once"};
  return std::nullopt;
}

void LiveProcess::lend_state(inspect::Depth wanted) {
  using inspect::Depth;
  const bool scans = wanted >= Depth::leaks && !why_not_scanned();
  if (wanted == Depth::nothing) return inspection_.lend_state(wanted, false);
  inspection_.lend_state(scans ? wanted : has_every_block() ? Depth::resident_memory : Depth::nothing);
}

bool LiveProcess::walks_gc_heap(inspect::Depth depth) const {
  return depth == inspect::Depth::holders && runtime_->dotnet() != nullptr;
}

bool LiveProcess::begin_snapshot(inspect::Depth depth, bool is_urgent) {
  using inspect::GcWalk;
  if (is_in_snapshot_) return false;
  const GcWalk walk = !walks_gc_heap(depth) ? GcWalk::none : is_urgent ? GcWalk::at_once : GcWalk::after_collection;
  is_in_snapshot_ = inspection_.request(depth >= inspect::Depth::leaks && !why_not_scanned(), walk);
  return is_in_snapshot_;
}

std::optional<inspect::Findings> LiveProcess::advance_snapshot(inspect::Depth depth) {
  const Stage stage = inspection_.stage();
  if (stage == Stage::wants_state) {
    drain(state_.shared.clock.calibrate());
    if (walks_gc_heap(depth)) poll_runtime();
    lend_state(depth);
  }
  if (stage != Stage::done) return std::nullopt;
  is_in_snapshot_ = false;
  inspect::Findings findings = inspection_.take_findings();
  name_gc_heap(findings, state_);
  if (const std::optional<Undetermined> why = why_not_scanned()) {
    findings.give_up(*why);
  } else if (depth < inspect::Depth::leaks) {
    findings.give_up({"the snapshot was taken without --leaks", unscanned::kNoScan});
  }
  return findings;
}

bool LiveProcess::advance_exit() {
  if (at_exit_ || is_damaged_ || !header().exit.is_waiting()) return false;
  const protocol::Settings& settings = state_.shared.settings;
  const uint64_t time_ns = state_.shared.clock.elapsed_ns();
  if (exit_ns_ == 0) exit_ns_ = time_ns;
  const Stage stage = is_in_snapshot_ ? Stage::requested : inspection_.stage();
  // A sandbox may have kept the process from waking a worker.
  if (stage == Stage::idle) protocol::announce_exit(page_);
  if (stage == Stage::wants_state) {
    take_last_look();
    settings.scans_at_exit ? lend_state(inspect::Depth::leaks) : inspection_.lend_state(inspect::Depth::nothing);
    // It remembers what it has read of files, so that is done beside the scan and not after it.
    inspect::find_hidden_heaps(arrival_.view, state_);
  }

  // The rest of the time is for writing the profile.
  const bool is_late = settings.exit_wait_ns != 0 && time_ns - exit_ns_ > settings.exit_wait_ns / 5 * 4;
  if (stage == Stage::done) {
    at_exit_ = inspection_.take_findings();
    name_gc_heap(*at_exit_, state_);
  } else if (is_late) {
    inspection_.cancel();
    at_exit_.emplace().give_up(took_too_long(settings.exit_wait_ns));
  } else {
    return false;
  }
  if (const std::optional<Undetermined> why = why_not_scanned()) {
    at_exit_->give_up(*why);
  } else if (!settings.scans_at_exit) {
    at_exit_->give_up({"the run was made with --no-scan", unscanned::kNoScan});
  }
  return true;
}

void LiveProcess::describe_findings(profile::Process& process) const {
  process.is_partly_recorded = was_paused_ || state_.has_older_blocks;
  process.hidden_heaps = inspect::find_hidden_heaps(arrival_.view, state_);
  inspect::explain_untraced_allocator(state_, process.untraced);
  if (at_exit_ && process.ending != profile::Ending::exec) return at_exit_->describe(process);
  std::optional<Undetermined> why = why_not_scanned();
  if (!why && process.ending == profile::Ending::running) {
    why = {"the process was still running. `tracelens snapshot PID --leaks` scans it", unscanned::kRunning};
  } else if (!why && process.ending == profile::Ending::exec) {
    why = {"the process ended in an exec", unscanned::kExec};
  } else if (!why && header().exit.has_left_early != 0) {
    why = took_too_long(state_.shared.settings.exit_wait_ns);
  } else if (!why) {
    // Its parent's wait() may still tell which.
    why = {"the process was killed, or ended without passing through libc's exit", unscanned::kKilled};
  }
  process.leaks_unknown = why->reason;
  process.leaks_unknown_code = why->code;
}

}  // namespace tracelens::server
