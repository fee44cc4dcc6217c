#pragma once

#include "interpose/protocol/records.h"

namespace tracelens {

// A hook's only copy of a block's address, which is erased when the hook ends.
//
// A plain variable may be spilled, or be saved by any function that the hook calls. Such copies stay on the dead stack,
// show through the unused slots of later frames, and hide the block's leak. This one is read anew at each use, so no
// compiler keeps it across a call, and until the hook returns it is there for a scan of a stopped thread to find.
class HeldBlock {
 public:
  [[gnu::always_inline]] explicit HeldBlock(void* block) : block_(block) {}
  HeldBlock(const HeldBlock&) = delete;
  [[gnu::always_inline]] ~HeldBlock() { block_ = nullptr; }

  [[gnu::always_inline]] operator void*() const { return block_; }  // NOLINT: stands in for the pointer
  [[gnu::always_inline]] uintptr_t address() const { return reinterpret_cast<uintptr_t>(block_); }
  // The first word of a record. It does not look like an address.
  [[gnu::always_inline]] protocol::Word record(protocol::Kind kind, protocol::Function function) const {
    protocol::Word word = protocol::block_word(kind, function, address());
    asm("" : "+r"(word));  // Or the compiler may keep the address, and shift it later.
    return word;
  }

 private:
  void* volatile block_;
};

}  // namespace tracelens
