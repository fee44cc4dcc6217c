// The record that libc keeps of each thread, at the top of the thread's stack. Its layout is private and differs
// between releases, so each field is recognised by its value.
#pragma once

#include <set>

#include "collector/inspect/layout.h"

namespace tracelens::inspect {

struct ThreadDescriptor {
  ThreadDescriptor(Memory& memory, const Layout& layout, uint64_t address);

  // These are for glibc on x86-64, the only descriptors that find_thread_descriptors() finds.
  uint64_t storage_table() const { return words[1]; }
  bool is_joined_or_detached() const;  // May be false though it is.
  // The addresses of the words that follow a pointer to code, as the thread's argument follows its function.
  std::vector<uint64_t> places_of_argument(const Layout& layout) const;

  uint64_t address;
  std::vector<uint64_t> words;
  std::optional<Span> stack;  // None for the main thread.
};

// Those on stacks that glibc has mapped, whether their threads have ended or not.
std::vector<uint64_t> find_thread_descriptors(Memory& memory, const Layout& layout);

// The addresses of those that glibc keeps only to use their stacks again. `is_one_in_use`: some live thread has a stack
// that glibc has mapped.
std::set<uint64_t> find_cached_descriptors(Memory& memory, const std::vector<ThreadDescriptor>& ended,
                                           bool is_one_in_use);

}  // namespace tracelens::inspect
