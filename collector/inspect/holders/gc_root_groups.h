// Names the roots of a GC heap, and ranks them by how likely each is to be the one that a person would change.
#pragma once

#include "collector/inspect/gc_graph.h"
#include "collector/inspect/holders/splitter.h"

namespace tracelens::inspect {

// From the best to the worst. The GC does not update a dead word of a stack, which thus comes to point at any object.
// So stacks rank below the exact roots, but for the few words that chance does not explain.
enum class GcRank : uint8_t {
  own_static,
  own_thread_static,
  // From a method on the main thread to the only object of its type. That is how a service holds its host, and with
  // that the singletons that are injected.
  main_stack,
  other_static,
  other_thread_static,
  strong_handle,
  pinned_handle,
  thread_storage,
  other_stack,
  finalizer_queue,
  stack_interior,  // Into the middle of an object, as most dead words point.
};

inline bool is_guessed(GcRank rank) { return rank == GcRank::other_stack || rank == GcRank::stack_interior; }

// In order of rank, and then of name. It asks the runtime for names, so it is for the thread that names addresses.
std::vector<Group> group_gc_roots(const GcGraph& graph, const profile::Process& process);

// Removes each entry whose object another entry leads to, so that a dead word cannot split a structure that a live one
// holds. Of those that lead to each other, the first stays. No path leads through an object that is taken.
void keep_outermost(const HeapGraph& objects, const std::vector<bool>& is_taken, std::vector<Group>& groups);

// Nearly any object leads to the framework's singletons, such as its timer queues, and from there to all their users.
// This removes those references, so that a singleton counts under the framework's own static field.
void fence_off_singletons(GcGraph& graph);

}  // namespace tracelens::inspect
