// Allocators that work beside the one behind malloc: one that is linked into a module, or an interpreter's.
//
// Their blocks reach the collector like any others. They have a live map of their own, since they may lie closer
// together than glibc's, and since a block in glibc's map is taken to have glibc's header.
#pragma once

#include "interpose/link/state.h"

namespace tracelens {

// Before the first block of Heap::other is recorded. False if there is no memory.
bool open_other_heap();

[[gnu::always_inline]] inline LiveMap& live_map(Heap heap) {
  return heap == Heap::libc ? inherited.live : inherited.other_live;
}

[[gnu::always_inline]] inline Tracing tracing_of(Heap heap, Tracing of_libc = Tracing::any) {
  return heap == Heap::libc ? of_libc : Tracing::other_heap;
}

[[gnu::always_inline]] inline bool is_in_other_heap(const void* block) {
  return inherited.other_live.contains(block, Tracing::other_heap);
}

}  // namespace tracelens
