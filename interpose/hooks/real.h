// The functions that the hooks stand in front of.
#pragma once

#include "interpose/platform/platform.h"
#include "interpose/protocol/functions.h"
#include "interpose/protocol/inherited_heap.h"

namespace tracelens {

using protocol::Function;

[[gnu::visibility("hidden")]] extern void* real_functions[protocol::kFunctionCount];
void* resolve_real_function(Function function);

// All at once, at the start: later, dlsym could clobber a pending dlerror, or run in a signal handler.
void resolve_real_functions();

// Starts the library if this is the first hook to run.
template <class Signature>
[[gnu::always_inline]] inline Signature* real(Function function) {
  void* address = real_functions[protocol::index(function)];
  if (address == nullptr) [[unlikely]] {
    address = resolve_real_function(function);
  }
  return reinterpret_cast<Signature*>(address);
}

// While the library starts, what it makes libc allocate comes from a small heap of its own. The real allocator may
// not be found yet, or may be the caller, holding its lock.
void use_bootstrap_heap();
void use_real_heap();

using protocol::kBootstrapBytes;
[[gnu::visibility("hidden")]] extern char bootstrap_heap[kBootstrapBytes];

inline bool is_bootstrap_block(const void* block) {
  return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(bootstrap_heap) < kBootstrapBytes;
}
// Only the hook of `free` can tell such a block from the allocator's.
bool has_bootstrap_blocks();
[[gnu::cold]] void free_bootstrap_block();
// Copies as much of a bootstrap block as fits. Returns `to`, which may be null.
void* move_bootstrap_block(const void* block, void* to, size_t size);

}  // namespace tracelens

#define TRACELENS_REAL(name) ::tracelens::real<decltype(::name)>(::tracelens::Function::name)
