// The modules whose linked-in allocator has been hooked. See protocol/patch.h.
#pragma once

#include <atomic>
#include <span>

#include "interpose/platform/loader.h"
#include "interpose/protocol/patch.h"

namespace tracelens {

// Returns the number of words in the collector's answer.
size_t ask_about_patches(protocol::PatchStep step, const platform::Module& module, uint64_t argument,
                         std::span<uint64_t> answer = {});

struct PatchedModule {
  std::atomic<uintptr_t> start;  // 0 in a free entry.
  uintptr_t end;
  const void* handle;
  bool is_executable;
  protocol::PatchArea* area;
};

// Entries change only at the library's start, and under the loader's lock.
std::span<const PatchedModule> patched_modules();
bool has_room_for_patched_module();
void add_patched_module(const platform::Module& module, protocol::PatchArea* area);
// For a module that the loader has unmapped, by its handle.
void forget_patches(const void* handle);

bool is_patched(const platform::Module& module);
bool is_executable_patched();
// Whether the address is in a function of such an allocator.
bool is_linked_allocators_code(uintptr_t address);

// What hooks/ does with a module that is mapped, and has not run yet. Null until the library has started.
using ModuleVisitor = void (*)(const platform::Module&);
inline constinit ModuleVisitor patch_new_module = nullptr;

}  // namespace tracelens
