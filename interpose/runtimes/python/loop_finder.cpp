#include "interpose/runtimes/python/loop_finder.h"

namespace tracelens::python {

LoopFinder::LoopFinder(const unwind::StackWalker& walker, std::span<const Frame> frames)
    : walker_(walker), level_(static_cast<int32_t>(walker.depth())) {
  if (frames.empty() || frames.front().entry != Frame::kSomewhere) return;
  // The compiler moves the loop's rare paths out of its function, where they have no symbol.
  size_t calls = 0;
  for (int32_t level = 0; level < level_; ++level) {
    if (!is_in_loop_function(level)) continue;
    ++calls;
    loop_bytes_ = bytes_at(level);
  }
  if (calls >= frames.size()) loop_bytes_ = 0;
}

// 0 if it is unknown.
uintptr_t LoopFinder::bytes_at(int32_t level) const {
  return level > 0 && walker_.knows_stack_pointers() ? walker_.frames()[level - 1].sp - walker_.frames()[level].sp : 0;
}

bool LoopFinder::is_in_loop_function(int32_t level) const {
  return pc_at(level) - interpreter.evaluation_loop.start < interpreter.evaluation_loop.bytes;
}

bool LoopFinder::is_loop(int32_t level) const {
  return is_in_loop_function(level) ||
         (loop_bytes_ != 0 && bytes_at(level) == loop_bytes_ && interpreter.module.contains(pc_at(level)));
}

// Within whatever has called the interpreter. If the walk has not got to that, it is outside all but the cut.
int32_t LoopFinder::outermost_level() const {
  const auto depth = static_cast<int32_t>(walker_.depth());
  if (depth > 0 && walker_.frames()[0].pc == protocol::kCutMarker) return 0;
  for (int32_t level = 0; level < depth; ++level) {
    if (interpreter.module.contains(pc_at(level)) && (level > 0 || depth == 1)) return std::min(level, level_);
  }
  return -1;
}

int32_t LoopFinder::next(uintptr_t entry) {
  const bool knows_place = entry > Frame::kSomewhere && walker_.knows_stack_pointers();
  // A frame reaches from its own stack pointer up to its caller's.
  for (int32_t level = level_ - 1; level > 0; --level) {
    if (knows_place ? entry - walker_.frames()[level].sp < bytes_at(level) : is_loop(level)) return level_ = level;
  }
  level_ = outermost_level();
  return level_;
}

}  // namespace tracelens::python
