// What a process tells the leak scan about itself: the first field of a `scan_advice` message. Two more follow.
#pragma once

#include <cstdint>

namespace tracelens::protocol {

enum class Advice : uint8_t {
  ignore_block,     // An address in a block that is not to count as leaked.
  ignore_thread,    // Whether that holds for all that the thread allocates from now on.
  add_roots,        // The start and length of memory that is a root.
  remove_roots,     // Likewise, as they were added.
  slack_is_used,    // The program asks for the usable size of blocks, so it may keep pointers beyond their end.
  break_is_shared,  // A module moves the break without passing a hook, so that segment is not the allocator's alone.
                    // An address in that module.
  not_cleared,  // A new block was not searched for stale addresses: its address with all bits flipped, so that no copy
                // is left to hide its leak, and its length.
  patched,      // The start of a module whose linked-in allocator is hooked.
  arena_discarded,  // jemalloc has dropped all blocks of an arena, and does not tell which.
};

}  // namespace tracelens::protocol
