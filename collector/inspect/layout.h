// What each part of a process's address space is for.
#pragma once

#include "collector/inspect/block_list.h"
#include "collector/inspect/memory.h"

namespace tracelens::inspect {

struct Layout {
  // The pages of `data` are looked at only `for_scan`.
  Layout(Memory& memory, const Subject& subject, bool for_scan);

  // Completes `blocks` and `allocator`. Of the blocks that a forked child has inherited, those in `unread` may be left
  // out.
  void add_unrecorded_parts(Memory& memory, const Subject& subject);

  const Region* region_at(uint64_t address) const;  // Null where nothing is mapped.

  std::vector<Region> regions;
  BlockList blocks;
  Pages pages;

  SpanSet data;              // All that the program could keep a pointer in.
  SpanSet shared;            // Mapped as shared,
  SpanSet shared_anonymous;  // and of that, what is no file to the user.
  SpanSet mapped;            // By the program's own calls.
  SpanSet allocator;         // Known to hold blocks, free space and the allocator's records, and nothing else.
  SpanSet unread;            // A scan takes no pointer from here.
  SpanSet glibc_data;
  Span main_heap;                 // The break segment, if it is the allocator's alone.
  std::vector<Span> arena_heaps;  // Those of glibc's other arenas.
  SpanSet tracer;
  SpanSet tracer_module;

  bool allocator_is_glibcs = true;
  bool knows_every_block = true;
};

// Whether code other than the allocator may have parts of the segment that sbrk grows.
bool is_break_shared(const decode::ProcessState& state);

}  // namespace tracelens::inspect
