#include "interpose/record/lanes.h"

#include <pthread.h>

#include <algorithm>

#include "interpose/link/link.h"
#include "interpose/link/own_memory.h"
#include "interpose/record/hook_scope.h"

namespace tracelens {
namespace {

constexpr int kMaxNesting = 8;

using Batch = LaneBatch;
constexpr uint32_t kLargestBatch = 1024;
Batch batches[kMostLaneBatches];
uint32_t batch_count = 0;
uint32_t lanes_in_use = 0;
uint32_t last_closed_generation = 0;  // Lanes up to this one were a parent's, and may be unmapped.

Lane* lanes = nullptr;
Lane* ending_lanes = nullptr;
Lane* next_to_check = nullptr;
pthread_key_t ending_key;

// The lane stays the thread's: later destructors, and libc after them, still free memory.
void on_thread_end(void* /*unused*/) {
  const platform::ErrnoKeeper keeper;
  HookScope scope{unwind::caller_frame()};
  if (!scope) return;
  report_thread_name(scope);
  Lane* lane = this_thread().lane;
  const ProcessLock lock;
  // A `detach` may have retired the lane just now.
  if (!inherited.has_joined || this_thread().generation != inherited.generation) return;
  if (lane->owner > 0 && !std::exchange(lane->owner_is_ending, true))
    lane->next_ending = std::exchange(ending_lanes, lane);
}

bool add_batch(uint32_t count, const ProcessLock& lock) {
  if (batch_count == std::size(batches)) return false;
  // Rings first, which a sandbox is likelier to forbid. If there is then no memory, the next attempt uses them.
  Batch& batch = batches[batch_count];
  if (batch.rings.count == 0) batch.rings = map_rings(count);
  if (batch.rings.count == 0) return false;
  batch.lanes = static_cast<Lane*>(map_own_memory(batch.rings.count * sizeof(Lane), lock));
  if (batch.lanes != nullptr) ++batch_count;
  return batch.lanes != nullptr;
}

Lane* create_lane(const ProcessLock& lock) {
  Batch* batch = std::ranges::find_if(batches, batches + batch_count,
                                      [](const Batch& each) { return each.used < each.rings.count; });
  if (batch == batches + batch_count && !add_batch(std::clamp(lanes_in_use / 4, 1U, kLargestBatch), lock))
    return nullptr;
  Lane* lane = batch->lanes + batch->used;
  lane->walker.prepare();
  lane->paused = &inherited.shared.header().paused;
  lane->writer = protocol::RingWriter(open_ring(batch->rings, batch->rings.first + batch->used++));
  ++lanes_in_use;
  return lane;
}

void abandon_record(Lane& lane) {
  lane.writer.rewind();
  lane.walker.forget();
  lane.busy = 0;
}

Lane* take_lane_of_ended_thread(int owner) {
  const ProcessLock lock;
  const auto is_free = [](const Lane* lane) { return lane->owner > 0 && !platform::thread_is_alive(lane->owner); };
  Lane** link = &ending_lanes;
  while (*link != nullptr && !is_free(*link)) link = &(*link)->next_ending;
  Lane* found = *link;
  if (found != nullptr) *link = found->next_ending;
  // A thread whose first event came after its destructors never said that it was ending.
  for (int tries = 0; found == nullptr && lanes != nullptr && tries < 2; ++tries) {
    next_to_check = next_to_check != nullptr && next_to_check->next != nullptr ? next_to_check->next : lanes;
    if (!next_to_check->owner_is_ending && is_free(next_to_check)) found = next_to_check;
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
  if (lane != nullptr) return lane;
  // Under one lock, or a `detach` in between would leave the lane in the list of the next session.
  const ProcessLock lock;
  lane = create_lane(lock);
  if (lane != nullptr) {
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
  const uint32_t generation = inherited.generation;
  Lane* const earlier = thread.generation > last_closed_generation ? thread.lane : nullptr;
  Lane* lane = acquire_lane(owner);
  {
    const Muted muted;
    pthread_setspecific(ending_key, lane);
  }
  thread.lane = lane;
  thread.tid = owner;
  thread.generation = generation;
  if (earlier != nullptr) earlier->is_given_up = true;
}

// A handler runs below the hook that it interrupted, or on a stack of its own. Otherwise one has left by longjmp.
bool was_left_by_longjmp(const Lane& lane, uintptr_t sp) {
  return sp >= lane.busy && lane.walker.is_on_thread_stack(sp) && lane.walker.is_on_thread_stack(lane.busy) &&
         !platform::is_on_signal_stack();
}

}  // namespace

void prepare_lanes() { pthread_key_create(&ending_key, on_thread_end); }

Lane* find_idle_lane(uintptr_t sp) {
  ThreadState& thread = this_thread();
  const bool has_lane = thread.lane != nullptr && thread.generation == inherited.generation;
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
      if (lane->for_handler == nullptr) lane->for_handler = create_lane(ProcessLock());
    }
    lane = lane->for_handler;
  }
  return lane;
}

void reserve_lanes(uint32_t count) {
  const ProcessLock lock;
  uint32_t spare = 0;
  for (const Batch& batch : std::span(batches, batch_count)) spare += batch.rings.count - batch.used;
  if (spare < count) add_batch(count - spare, lock);
}

void report_thread_name(HookScope& scope) {
  const platform::ThreadName name = platform::thread_name();
  const protocol::Word sender[] = {0};
  if (name.text[0] != '\0') scope.send(protocol::MessageType::thread_named, sender, name.text);
}

void unmap_batch(const LaneBatch& batch) {
  platform::unmap(batch.rings.start, ring_span(batch.rings.first, batch.rings.count));
  if (batch.lanes == nullptr) return;
  for (Lane& lane : std::span(batch.lanes, batch.used)) {
    lane.walker.release();
    if (lane.runtime_state != nullptr) unmap_own_memory(lane.runtime_state);
  }
  unmap_own_memory(batch.lanes);
}

Lane* take_all_lanes(LaneBatch* taken) {
  for (Batch& batch : batches) {
    if (batch.rings.count == 0) break;
    if (taken != nullptr) *taken++ = batch;
    batch = {};
  }
  batch_count = lanes_in_use = 0;
  ending_lanes = next_to_check = nullptr;
  return std::exchange(lanes, nullptr);
}

void close_lanes() {
  for (const Batch& batch : batches) {
    if (batch.rings.count == 0) break;
    // If a signal handler has forked, the hook that it interrupted will go on writing.
    const bool is_in_use =
        std::any_of(batch.lanes, batch.lanes + batch.used, [](const Lane& lane) { return lane.busy != 0; });
    const size_t bytes = ring_span(batch.rings.first, batch.rings.count);
    is_in_use ? platform::replace_with_zeros(batch.rings.start, bytes) : unmap_batch(batch);
  }
  take_all_lanes(nullptr);
  last_closed_generation = inherited.generation;
}

}  // namespace tracelens
