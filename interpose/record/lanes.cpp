#include "interpose/record/lanes.h"

#include <pthread.h>

#include "interpose/link/link.h"
#include "interpose/link/own_memory.h"
#include "interpose/record/hook_scope.h"

namespace tracelens {
namespace {

constexpr int kMaxNesting = 8;

Lane* lanes = nullptr;
Lane* next_to_check = nullptr;
pthread_key_t ending_key;

// The lane stays the thread's: later destructors, and libc after them, still free memory.
void on_thread_end(void* /*unused*/) {
  const platform::ErrnoKeeper keeper;
  if (HookScope scope{unwind::caller_frame()}) {
    const protocol::Word sender[] = {0};
    scope.send(protocol::MessageType::thread_named, sender, platform::thread_name().text);
    this_thread().lane->owner_is_ending = true;
  }
}

Lane* create_lane() {
  auto* lane = static_cast<Lane*>(map_own_memory(sizeof(Lane)));
  if (lane == nullptr) return nullptr;
  lane->walker.forget();
  lane->paused = &inherited.shared.header().paused;
  {
    const ProcessLock lock;
    lane->writer = protocol::RingWriter(open_ring());
  }
  if (lane->writer.ring().words != nullptr) return lane;
  unmap_own_memory(lane, sizeof(Lane));
  return nullptr;
}

void abandon_record(Lane& lane) {
  lane.writer.rewind();
  lane.walker.forget();
  lane.busy = 0;
}

Lane* take_lane_of_ended_thread(int owner) {
  const ProcessLock lock;
  const auto is_free = [](const Lane* lane) { return lane->owner != 0 && !platform::thread_is_alive(lane->owner); };
  Lane* found = lanes;
  while (found != nullptr && !(found->owner_is_ending && is_free(found))) found = found->next;
  // A thread whose first event came after its destructors never said that it was ending.
  for (int tries = 0; found == nullptr && lanes != nullptr && tries < 2; ++tries) {
    next_to_check = next_to_check != nullptr && next_to_check->next != nullptr ? next_to_check->next : lanes;
    if (is_free(next_to_check)) found = next_to_check;
  }
  if (found == nullptr) return nullptr;
  found->owner = owner;
  found->owner_is_ending = false;
  for (Lane* lane = found; lane != nullptr; lane = lane->for_handler) {
    if (lane->busy != 0) abandon_record(*lane);
    lane->walker.change_thread();
    lane->is_introduced = false;
    lane->events_until_stamp = 0;
  }
  return found;
}

Lane* acquire_lane(int owner) {
  Lane* lane = take_lane_of_ended_thread(owner);
  if (lane == nullptr && (lane = create_lane()) != nullptr) {
    const ProcessLock lock;
    lane->owner = owner;
    lane->next = lanes;
    lanes = lane;
  }
  return lane;
}

// A process that clone has let into our memory uses our heap, so it counts as a thread. It has no storage of its own.
Lane* lane_of_guest() {
  const platform::SignalsBlocked blocked;
  const int owner = platform::thread_id();
  for (Lane* lane = lanes; lane != nullptr; lane = lane->next) {
    if (lane->owner == owner) return lane;
  }
  return acquire_lane(owner);
}

void give_thread_a_lane(ThreadState& thread) {
  const platform::SignalsBlocked blocked;
  if (thread.lane != nullptr && thread.generation == inherited.generation) return;
  // A vfork child borrows the thread, whose own id it cannot tell. Such a lane is never passed on.
  const int owner = is_vfork_child() ? 0 : platform::thread_id();
  Lane* lane = acquire_lane(owner);
  {
    const Muted muted;
    pthread_setspecific(ending_key, lane);
  }
  thread.lane = lane;
  thread.generation = inherited.generation;
}

// A handler runs below the hook that it interrupted, or on a stack of its own. Otherwise one has left by longjmp.
bool was_left_by_longjmp(const Lane& lane, uintptr_t sp) {
  return sp >= lane.busy && lane.walker.is_on_thread_stack(sp) && lane.walker.is_on_thread_stack(lane.busy) &&
         !platform::is_on_signal_stack();
}

}  // namespace

void prepare_lanes() { pthread_key_create(&ending_key, on_thread_end); }

Lane* idle_lane(uintptr_t sp) {
  ThreadState& thread = this_thread();
  const bool has_lane = thread.lane != nullptr && thread.generation == inherited.generation;
  if (has_lane && !thread.shared && thread.lane->busy == 0) return thread.lane;
  const platform::ErrnoKeeper keeper;
  const bool is_guest = thread.shared && is_vfork_child();
  if (!has_lane && !is_guest) give_thread_a_lane(thread);
  Lane* lane = is_guest ? lane_of_guest() : thread.lane;
  for (int depth = 0; lane != nullptr && lane->busy != 0; ++depth) {
    if (was_left_by_longjmp(*lane, sp)) {
      abandon_record(*lane);
      break;
    }
    if (lane->for_handler == nullptr && depth < kMaxNesting) {
      const platform::SignalsBlocked blocked;
      if (lane->for_handler == nullptr) lane->for_handler = create_lane();
    }
    lane = lane->for_handler;
  }
  return lane;
}

void close_lanes() {
  while (Lane* first = lanes) {
    lanes = first->next;
    // If a signal handler has forked, the hook that it interrupted will go on writing.
    const bool is_in_use = first->busy != 0;
    while (Lane* lane = first) {
      first = lane->for_handler;
      close_ring(lane->writer.ring(), is_in_use);
      if (!is_in_use) unmap_own_memory(lane, sizeof(Lane));
    }
  }
  next_to_check = nullptr;
}

}  // namespace tracelens
