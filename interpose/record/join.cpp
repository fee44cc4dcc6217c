#include "interpose/record/join.h"

#include "interpose/link/log.h"
#include "interpose/link/modules.h"
#include "interpose/link/own_memory.h"
#include "interpose/record/lanes.h"
#include "interpose/unwind/libunwind.h"

namespace tracelens {
namespace {

// Prepares for what the collector asked for. False, after one line to the user, if that cannot be done.
bool apply_settings() {
  const protocol::Settings& settings = inherited.settings;
  if (settings.unwinder != protocol::Unwinder::fast && !unwind::libunwind::load()) {
    complain("cannot load libunwind.so.8, so the program runs untraced. Install it, or use the fast unwinder.");
    return false;
  }
  // Other allocators pack their smallest blocks eight bytes apart.
  if (!inherited.live.create(inherited.allocator_is_foreign ? 3 : 4, settings.sample_bytes != 0)) {
    complain("there is no memory for tracing, so the program runs untraced.");
    return false;
  }
  inherited.describes_events = settings.log || settings.events;
  inherited.skips_unknown_frees = settings.sample_bytes != 0 || inherited.heap_is_hidden;
  if (inherited.skips_unknown_frees) FreeFilter::open();
  return true;
}

}  // namespace

bool ensure_joined() {
  if (!inherited.may_join) return false;
  if (inherited.is_emulated && wiped_on_fork.status == Status::tracing && is_vfork_child()) {
    platform::replace_with_zeros(&wiped_on_fork, sizeof wiped_on_fork);
  }
  Status status = wiped_on_fork.status.load(std::memory_order_acquire);
  if (status == Status::not_joined && wiped_on_fork.status.compare_exchange_strong(status, Status::joining)) {
    const platform::ErrnoKeeper keeper;
    const platform::SignalsBlocked blocked;
    const Muted muted;
    if (inherited.has_joined) close_lanes();
    forget_modules();
    const bool joined = join_collector() && (inherited.generation > 1 || apply_settings());
    if (joined && !inherited.allocator_is_foreign) inherited.shared.header().glibc_live_map = inherited.live.address();
    // Pairs with the acquire loads in this function.
    wiped_on_fork.status.store(joined ? Status::tracing : Status::off, std::memory_order_release);
    joined ? announce_own_memory() : stop_tracing();
  }
  while ((status = wiped_on_fork.status.load(std::memory_order_acquire)) == Status::joining) platform::yield();
  return status == Status::tracing;
}

}  // namespace tracelens
