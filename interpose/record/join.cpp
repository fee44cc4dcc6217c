#include "interpose/record/join.h"

#include "interpose/link/dormancy.h"
#include "interpose/link/inherited_heap.h"
#include "interpose/link/log.h"
#include "interpose/link/modules.h"
#include "interpose/link/own_memory.h"
#include "interpose/link/spare_stack.h"
#include "interpose/link/unwind_tables.h"
#include "interpose/protocol/sleep.h"
#include "interpose/record/lanes.h"
#include "interpose/record/stop.h"
#include "interpose/unwind/libunwind.h"

namespace tracelens {
namespace {

using platform::ForkDetection;

// Whether this is a forked child that still has its parent's state.
bool is_unnoticed_child() {
  if (!compares_pids(inherited.fork_detection) || wiped_on_fork.status != Status::tracing) return false;
  const platform::ErrnoKeeper keeper;
  return is_vfork_child() &&
         (inherited.fork_detection != ForkDetection::by_pid_and_mark || !platform::has_memory_mark());
}

// Prepares for what the collector asked for. False, after one line to the user, if that cannot be done.
bool apply_settings() {
  const protocol::Settings& settings = inherited.settings;
  if (settings.unwinder != protocol::Unwinder::fast && !unwind::libunwind::load()) {
    complain("cannot load libunwind.so.8, so the program runs untraced. Install it, or use the fast unwinder.");
    return false;
  }
  const auto format = inherited.allocator_is_foreign ? protocol::kSizedLiveMap : protocol::kGlibcLiveMap;
  if (!inherited.live.create(format, settings.sample_bytes != 0)) {
    if (inherited.is_first) complain("there is no memory for tracing, so the program runs untraced.");
    return false;
  }
  inherited.has_special_stacks = settings.unwinder != protocol::Unwinder::fast;
  inherited.describes_events = settings.log || settings.events;
  return true;
}

// A forked child goes on as its parent was, but waits for a word of its own.
void choose_dormancy() {
  const DormancyWord& paused = inherited.shared.header().paused;
  const bool is_new_program = inherited.generation == 1;
  const bool may_wait = inherited.settings.waits && !inherited.heap_is_hidden;
  if (may_wait && (is_new_program ? paused != 0 : inherited.has_been_dormant.load())) {
    inherited.has_older_blocks = true;
    stay_dormant_while(paused);
  } else if (is_new_program) {
    end_dormancy();
  }
}

void begin_tracing() {
  publish_heap_records();
  prepare_for_stops();
  // Pairs with the acquire loads in ensure_joined().
  wiped_on_fork.status.store(Status::tracing, std::memory_order_release);
  announce_own_memory();
}

void join() {
  const platform::ErrnoKeeper keeper;
  const platform::SignalsBlocked blocked;
  const Muted muted;
  // A child may have been forked by a signal handler on a small stack.
  on_spare_stack([] {
    if (inherited.has_joined) close_lanes();
    if (inherited.has_joined && inherited.fork_detection == ForkDetection::by_pid_and_mark) platform::set_memory_mark();
    forget_modules();
    const bool joined = join_collector() && (inherited.generation > 1 || apply_settings());
    if (!joined) return stop_tracing(protocol::Abandoned::no_memory);
    if (inherited.generation > 1) publish_unshared_page();
    choose_dormancy();
    begin_tracing();
  });
}

}  // namespace

bool join_anew() {
  // Modules may have been unloaded while no hook saw it.
  forget_modules();
  wiped_on_fork.rules.forget(0, UINTPTR_MAX);
  forget_tables_of_all_modules();
  for (std::atomic<uintptr_t>& address : wiped_on_fork.null_returns) address = 0;
  wiped_on_fork.solo.revoke();
  if (const ProcessLock lock; !join_collector(true)) return false;
  if (!apply_settings()) return false;
  begin_tracing();
  return true;
}

bool ensure_joined() {
  if (const auto leave = inherited.leave_session.load(); leave != nullptr && is_session_over()) {
    leave();
    return false;
  }
  if (!inherited.may_join) return false;
  if (is_unnoticed_child()) {
    if (inherited.fork_detection == ForkDetection::by_pid_then_hook) return false;
    platform::replace_with_zeros(&wiped_on_fork, sizeof wiped_on_fork);
    // A sandbox may forbid even that.
    if (wiped_on_fork.status == Status::tracing) wiped_on_fork.status = Status::off;
  }
  Status status = wiped_on_fork.status.load(std::memory_order_acquire);
  if (status == Status::not_joined && wiped_on_fork.status.compare_exchange_strong(status, Status::joining)) {
    join();
  }
  while ((status = wiped_on_fork.status.load(std::memory_order_acquire)) == Status::joining) {
    const platform::ErrnoKeeper keeper;
    protocol::sleep_on(wiped_on_fork.lock, wiped_on_fork.lock, 100'000);
  }
  return status == Status::tracing;
}

}  // namespace tracelens
