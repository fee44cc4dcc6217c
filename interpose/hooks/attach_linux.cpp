#include "interpose/hooks/attach.h"

#include <dlfcn.h>

#include <cstring>

#include "interpose/hooks/hooks.h"
#include "interpose/hooks/late_hooks.h"
#include "interpose/hooks/python_heap.h"
#include "interpose/hooks/real.h"
#include "interpose/hooks/stale_addresses.h"
#include "interpose/hooks/start.h"
#include "interpose/link/dormancy.h"
#include "interpose/link/environment.h"
#include "interpose/link/link.h"
#include "interpose/link/log.h"
#include "interpose/link/modules.h"
#include "interpose/link/spare_stack.h"
#include "interpose/platform/seccomp_linux.h"
#include "interpose/protocol/attach.h"
#include "interpose/protocol/sleep.h"
#include "interpose/record/join.h"
#include "interpose/record/lanes.h"
#include "interpose/record/retired_lanes.h"
#include "interpose/record/sampler.h"
#include "interpose/runtimes/python/python.h"

namespace tracelens {
namespace {

using protocol::AttachOrder;
using protocol::AttachOutcome;

uintptr_t loader_lock = 0;

// An old glibc leaves a library mapped after dlopen has failed, with none of its references bound.
std::atomic<bool> is_fully_loaded = false;
__attribute__((constructor)) void note_full_load() { is_fully_loaded = true; }

// One thread at a time begins or ends a session. None waits for that, as the other may be waiting for its locks.
class SessionChange {
 public:
  SessionChange() : is_ours_(!wiped_on_fork.is_changing_session.exchange(true)) {}
  SessionChange(const SessionChange&) = delete;
  ~SessionChange() {
    if (is_ours_) wiped_on_fork.is_changing_session = false;
  }
  explicit operator bool() const { return is_ours_; }

 private:
  bool is_ours_;
};

// The program may have installed filters while no hook was there to see it.
void learn_filters(const char* description) {
  protocol::make_system_call = platform::call_if_allowed;
  const auto known = static_cast<int>(platform::known_filter_count());
  if (platform::leading_number(description) <= known) return;
  platform::count_filters(-known);
  platform::obey_described_filters(description);
  describe_sandbox_for_children();
}

// What start_once() does for a preloaded library. No hook can be reached yet.
bool start_late(const platform::ModuleList& modules) {
  platform::look_up_as_if_preloaded(modules);
  if (platform::provider_of("malloc") == nullptr) return false;
  inherited.is_loaded_late = true;
  wiped_on_fork.status = Status::off;
  has_started = true;
  stay_dormant();
  resolve_real_functions();
  study_process();
  watch_process();
  // Failed lookups leave a message, which the program must not find. The second call frees it.
  dlerror();
  dlerror();
  return true;
}

// Each hook then only passes its call on.
void stop_recording() {
  inherited.may_join = false;
  wiped_on_fork.status = Status::off;
  wiped_on_fork.solo.revoke();
  stay_dormant();
  stop_following_children();
  inherited.describes_events = false;
  if (inherited.has_joined) {
    const ProcessLock lock;
    retire_lanes(lock);
    leave_collector(lock);
  }
  for (bool& is_on : inherited.settings.traced) is_on = false;
  inherited.live.clear();
  inherited.other_live.clear();
}

// The caller holds the loader's lock.
void put_everything_back() {
  if (inherited.may_join || inherited.has_joined) stop_recording();
  if (has_late_hooks()) remove_late_hooks(platform::ModuleList());
  python::stop(unhook_python_allocator);
  inherited.leave_session = nullptr;
}

bool is_traced_by_other(const AttachOrder& order) {
  return wiped_on_fork.status == Status::tracing && inherited.shared.header().closed == 0 &&
         strcmp(session_name(), order.dead_session) != 0;
}

AttachOutcome begin_session(const AttachOrder& order) {
  if (is_traced_by_other(order)) return AttachOutcome::already_traced;
  const platform::ModuleList modules;
  if (modules.all().empty() || (!has_started && !start_late(modules))) return AttachOutcome::cannot_join;
  // A child that is forked from here on stays untraced, until all is in place.
  inherited.leave_session = nullptr;
  stop_recording();
  release_retired_lanes();
  void_all_gaps();
  remember_standard_error();
  use_session(order.session, order.child_path);
  inherited.has_older_blocks = true;
  if (!join_anew()) {
    put_everything_back();
    return AttachOutcome::cannot_join;
  }
  for (const platform::Module& module : modules.all()) announce_module(module);
  await_modules_opened();
  start_clearing_stale_addresses();
  if (inherited.is_loaded_late) install_late_hooks(modules);
  python::start(hook_python_allocator);
  inherited.may_join = true;
  inherited.leave_session = leave_attached_session;
  end_dormancy();
  return AttachOutcome::done;
}

AttachOutcome carry_out(const AttachOrder& order) {
  const SessionChange change;
  if (!change) return AttachOutcome::loader_is_busy;
  const Muted muted;
  loader_lock = order.loader_lock;
  learn_filters(reinterpret_cast<const char*>(&order + 1));
  if (order.task == AttachOrder::Task::begin) return begin_session(order);
  if (inherited.leave_session != nullptr && !is_traced_by_other(order)) put_everything_back();
  return AttachOutcome::done;
}

}  // namespace

void leave_attached_session() {
  if (this_thread().muted != 0) return;
  const SessionChange change;
  if (!change || inherited.leave_session == nullptr || !is_session_over()) return;
  const platform::ErrnoKeeper keeper;
  // The hooks must go on working for as long as the loader is busy, so this comes first.
  if (inherited.may_join) {
    on_spare_stack([] {
      const Muted muted;
      stop_recording();
    });
  }
  if (const platform::LoaderIfIdle loader{has_late_hooks() ? loader_lock : 0}) {
    on_spare_stack([] {
      const Muted muted;
      put_everything_back();
    });
  }
}

}  // namespace tracelens

// The thread is at a safe point, with its signals blocked, and holds the loader's lock. See cli/inject/stub.h.
TRACELENS_EXPORT tracelens::protocol::AttachOutcome tracelens_attach(const tracelens::protocol::AttachOrder* order) {
  using namespace tracelens;
  if (!is_fully_loaded) return protocol::AttachOutcome::not_loaded;
  if (strcmp(order->version, protocol::kVersion) != 0) return protocol::AttachOutcome::other_version;
  return carry_out(*order);
}
