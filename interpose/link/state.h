// The library's state. All of it is valid before any constructor has run.
#pragma once

#include <atomic>
#include <utility>

#include "interpose/link/live_map.h"
#include "interpose/link/solo.h"
#include "interpose/platform/forks.h"
#include "interpose/platform/loader.h"
#include "interpose/platform/platform.h"
#include "interpose/platform/thread_storage.h"
#include "interpose/platform/transport.h"
#include "interpose/unwind/rule_cache.h"

namespace tracelens {

struct Lane;
struct SentStack;

struct ThreadState {
  Lane* lane;
  uint64_t bytes_until_sample;  // Above inherited.sample_floor, and never when every allocation is recorded.
  uint64_t random;
  const void* module_record;           // Of a module that this thread may be loading.
  uintptr_t left_stack_at;             // While it is on a spare stack.
  protocol::SignalStack signal_stack;  // Also the root that keeps a signal stack from looking leaked.
  uint32_t generation;                 // Of `lane`. An older one is from before a fork.
  int tid;                             // From when it got its lane.
  uint32_t ignoring;                   // How many calls of __lsan_disable are in force.
  uint64_t bytes_cleared;              // Lately, in search of stale addresses,
  uint64_t cleared_since;              // as reckoned at this time.
  uint8_t in_allocator;                // So a hook that the allocator itself reaches does not count the block again.
  uint8_t muted;                       // The tracer is calling code that may reach a hook.
  bool shared;                         // A process made by clone uses this same storage, at the same time.
};

[[gnu::always_inline]] inline ThreadState& this_thread() { return platform::thread_storage<ThreadState>(); }

// While one lives, the hooks that this thread reaches record nothing.
class Muted {
 public:
  Muted() : lane_(std::exchange(this_thread().lane, nullptr)) { ++this_thread().muted; }
  Muted(const Muted&) = delete;
  ~Muted() {
    this_thread().lane = lane_;
    --this_thread().muted;
  }

 private:
  Lane* lane_;
};

enum class Status : uint32_t { not_joined, joining, tracing, off };

// What a forked child must not inherit. The system zeroes it there, however the child was made, and the next hook
// then joins the collector anew.
struct alignas(cpu::kLargestPage) WipedOnForkState {
  alignas(128) Solo solo;
  alignas(128) std::atomic<Status> status;
  std::atomic<uint32_t> unloads;
  std::atomic<uint32_t> lock;  // See ProcessLock.
  std::atomic<bool> has_begun_exit;
  std::atomic<uintptr_t> null_returns[31];  // Those that note_null_return() has dealt with lately.
  std::atomic<bool> is_changing_session;
  alignas(128) unwind::RuleCache rules;
};

// What runtimes/ wants to hear from the layers below it. They are set when the library starts.
struct RuntimeObserver {
  void (*module_seen)(const char* path);
  void (*thread_started)();
  unwind::Rule (*rule_for_generated_code)(uintptr_t call);
  void (*module_loaded)(const platform::Module& module);
  // While `has_special_stacks`: the slot of a stack that needs no sending, or else kNoSlot, and then the stack. False
  // if that is to be the native one.
  uint32_t (*recall_stack)(Lane& lane, const unwind::Cursor& caller);
  bool (*find_stack)(Lane& lane, const unwind::Cursor& caller, SentStack& stack);
};

// Whether a block is from the allocator behind malloc. See other_heap.h.
enum class Heap : bool { libc, other };

// What a forked child inherits.
struct InheritedState {
  LiveMap live;
  uint64_t sample_floor;     // See sampler.h.
  bool skips_unknown_frees;  // Not every block is recorded.
  bool describes_events;     // --log or --events.
  bool allocator_is_foreign;
  bool allocator_reaches_hooks;  // Its functions call one another through ours.
  bool is_plain;                 // See Tracing::plain.
  bool heap_is_hidden;
  bool has_special_stacks;  // They are libunwind's, or may have an interpreter's frames.
  bool may_join;            // The library has started.
  bool has_joined;
  bool is_loaded_late;  // By `attach`.
  bool has_older_blocks;
  std::atomic<bool> has_been_dormant;  // And has not yet begun to record. See dormancy.h.
  bool is_first;                       // It started the collector.
  bool has_foreign_storage;            // A child of clone was given thread-local storage that libc may not know.
  bool has_small_stacks;
  bool has_no_clock;  // A sandbox forbids reading it.
  platform::ForkDetection fork_detection;
  platform::Module loader;  // glibc's ends with its code if a gap follows that, as other modules may lie there.
  platform::Module libc;
  platform::Module allocator;
  platform::Module tracer;
  RuntimeObserver runtime;
  std::atomic<void (*)()> leave_session;  // Set while a session of `attach` has something to put back.
  protocol::Settings settings;
  platform::CollectorAddress collector;
  platform::SharedMemory shared;
  const char* bootstrap_heap;
  uintptr_t fiber_end;  // Where the function of a makecontext fiber returns to, once there is one.
  int pid;
  uint32_t entry;
  uint32_t generation;
  uint32_t max_rings;
  LiveMap other_live;
};

// Hidden, or each use would load the address first.
[[gnu::visibility("hidden")]] extern WipedOnForkState wiped_on_fork;
[[gnu::visibility("hidden")]] extern InheritedState inherited;

// For the rare work that threads share. Signals wait, so a handler never finds its own thread holding it.
// A waiter sleeps: one that only yielded would starve a holder of lower real-time priority.
class ProcessLock {
 public:
  ProcessLock();
  ProcessLock(const ProcessLock&) = delete;
  ~ProcessLock();

 private:
  platform::SignalsBlocked blocked_;
};

}  // namespace tracelens
