// What the unwinder needs from the layers above it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/unwind/frame_entries.h"
#include "interpose/unwind/rule.h"

namespace tracelens::unwind {

struct Code {
  bool exists = false;
  const uint8_t* unwind_index = nullptr;  // The module's .eh_frame_hdr. Null for generated code.
  // musl has no tables, and neither has what musl-gcc links.
  bool is_module_under_musl = false;
  bool is_libc = false;
  bool is_loader = false;
};

// Given to the unwinder when the library starts.
struct CodeLookup {
  // Takes none of the loader's locks, and does not allocate.
  Code (*find_code)(uintptr_t address);
  // For a call in code that has no unwind table. The virtual machine that made it may know better than a frame pointer.
  Rule (*rule_without_table)(uintptr_t call);
  // Reading an unwind table takes more stack than a fiber or a signal handler may have.
  void (*call_on_spare_stack)(void (*function)(void*), void* argument);
  // A walk has started outside the thread's own stack.
  void (*note_other_stack)();
  // For the frames of a deep stack. Null if there is no memory.
  void* (*map_memory)(size_t bytes);
  void (*unmap_memory)(void* start);
  // In the tables that `Code::unwind_index` does not cover. It may wait for the collector.
  bool (*find_unindexed_entry)(uintptr_t address, FrameEntry& entry);
  // A stack whose outermost frame has this return address is whole.
  void (*note_stack_start)(uintptr_t return_address);
  // A walk has found 0 in place of this frame's caller, which is how some fibers start.
  void (*note_null_return)(uintptr_t return_address);
};
inline constinit CodeLookup code_lookup{};

template <class Work>
void with_room(Work work) {
  code_lookup.call_on_spare_stack([](void* closure) { (*static_cast<Work*>(closure))(); }, &work);
}

}  // namespace tracelens::unwind
