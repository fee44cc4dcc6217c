// A lane is a ring with the unwinder that feeds it. A thread has one, and passes it on when it ends.
#pragma once

#include "interpose/link/link.h"
#include "interpose/link/state.h"
#include "interpose/unwind/stack_walker.h"

namespace tracelens {

// Valid when all its bytes are zero, but for `writer`.
struct alignas(4096) Lane : SoloCounts {
  uintptr_t busy;  // The stack pointer of the hook that is writing, or 0.
  uint32_t unloads_seen;
  bool is_introduced;  // The collector knows which thread writes here.
  protocol::RingWriter writer;
  const std::atomic<uint32_t>* paused;

  Lane* for_handler;  // A signal handler that interrupts a hook is a second writer.
  Lane* next;         // In the list of all lanes that threads own directly.
  Lane* next_ending;  // In the list of those whose owner is ending.
  int owner;
  bool owner_is_ending;
  void* runtime_state;                   // For RuntimeObserver::find_stack.
  const protocol::Word* runtime_frames;  // If set, the ring's stack is these words, and not the walker's frames.
  std::atomic<bool> is_given_up;         // Its owner has a lane of a later session. See retired_lanes.h.
  unwind::StackWalker walker;
};

// Lanes are mapped many at a time: with two mappings for each, a program would reach the kernel's limit on mappings
// at half as many threads.
struct LaneBatch {
  Lane* lanes;
  RingBatch rings;
  uint32_t used;
};
inline constexpr size_t kMostLaneBatches = 128;

void prepare_lanes();

// The calling thread's lane that no hook is using. Null if there is no more room.
Lane* find_idle_lane(uintptr_t sp);
[[gnu::always_inline]] inline Lane* idle_lane(uintptr_t sp) {
  const ThreadState& thread = this_thread();
  const bool has_lane = thread.lane != nullptr && thread.generation == inherited.generation;
  return has_lane && !thread.shared && thread.lane->busy == 0 ? thread.lane : find_idle_lane(sp);
}

// Sees to it that so many more threads can get a lane without a system call.
void reserve_lanes(uint32_t count);

class HookScope;
// A thread can rename itself without passing through a hook.
void report_thread_name(HookScope& scope);

// In a forked child, whose lanes are its parent's.
void close_lanes();
// Moves every batch to `taken`, if that is not null. Returns the list of the lanes that threads own directly.
Lane* take_all_lanes(LaneBatch* taken);
void unmap_batch(const LaneBatch& batch);

}  // namespace tracelens
