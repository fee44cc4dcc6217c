#include "interpose/record/retired_lanes.h"

#include <algorithm>

#include "interpose/link/own_memory.h"
#include "interpose/record/lanes.h"

namespace tracelens {
namespace {

struct RetiredSession {
  RetiredSession* next;
  int pid;      // A forked child cannot tell which of its parent's lanes its one thread remembers.
  Lane* owned;  // The list of those that threads own directly.
  LaneBatch batches[kMostLaneBatches];
};

RetiredSession* retired_sessions = nullptr;

bool is_still_needed(const RetiredSession& session) {
  if (session.pid != platform::process_id()) return true;
  for (const Lane* lane = session.owned; lane != nullptr; lane = lane->next) {
    if (lane->owner > 0 && !platform::thread_is_alive(lane->owner)) continue;
    if (!lane->is_given_up) return true;
    // A signal handler may have moved the thread on, in the middle of a hook.
    for (const Lane* nested = lane; nested != nullptr; nested = nested->for_handler) {
      if (nested->busy != 0) return true;
    }
  }
  return false;
}

}  // namespace

void retire_lanes(const ProcessLock& held) {
  auto* session = static_cast<RetiredSession*>(map_own_memory(sizeof(RetiredSession), held));
  Lane* const owned = take_all_lanes(session != nullptr ? session->batches : nullptr);
  if (session == nullptr) return;
  for (const LaneBatch& batch : session->batches) {
    if (batch.rings.count == 0) break;
    platform::replace_with_zeros(batch.rings.start, ring_span(batch.rings.first, batch.rings.count));
  }
  session->next = retired_sessions;
  session->pid = inherited.pid;
  session->owned = owned;
  retired_sessions = session;
}

void release_retired_lanes() {
  for (RetiredSession** link = &retired_sessions; *link != nullptr;) {
    RetiredSession* session = *link;
    if (is_still_needed(*session)) {
      link = &session->next;
      continue;
    }
    *link = session->next;
    for (const LaneBatch& batch : session->batches) {
      if (batch.rings.count != 0) unmap_batch(batch);
    }
    unmap_own_memory(session);
  }
}

}  // namespace tracelens
