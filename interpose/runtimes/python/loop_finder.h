// Finds the calls of the evaluation loop in a native stack, from the innermost outwards.
#pragma once

#include "interpose/runtimes/python/frames.h"

namespace tracelens::python {

class LoopFinder {
 public:
  // The walker has just walked the stack that runs these frames.
  LoopFinder(const unwind::StackWalker& walker, std::span<const Frame> frames);

  // The level of the native frame that runs the next Python frames, given the outermost one's Frame::entry.
  // Where the walk has not got that far, it is a level outside all that it has found.
  int32_t next(uintptr_t entry);

 private:
  uintptr_t pc_at(int32_t level) const { return cpu::code_address(walker_.frames()[level].pc); }
  uintptr_t bytes_at(int32_t level) const;
  bool is_in_loop_function(int32_t level) const;
  bool is_loop(int32_t level) const;
  int32_t outermost_level() const;

  const unwind::StackWalker& walker_;
  int32_t level_;             // Of the latest call found.
  uintptr_t loop_bytes_ = 0;  // The size of the loop's frame, if some calls can be told only by that.
};

}  // namespace tracelens::python
