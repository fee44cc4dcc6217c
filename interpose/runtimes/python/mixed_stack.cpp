#include "interpose/runtimes/python/mixed_stack.h"

#include "interpose/protocol/python.h"
#include "interpose/runtimes/python/code_table.h"
#include "interpose/runtimes/python/loop_finder.h"

namespace tracelens::python {
namespace {

using protocol::kInterpreterFrame;
using unwind::kNoSlot;
using unwind::StackWalker;

// A handler may have interrupted the interpreter while its frames were half linked.
bool may_be_in_signal_handler(const StackWalker& walker) {
  if (walker.knows_stack_pointers()) return false;
  return std::any_of(walker.frames(), walker.frames() + walker.depth(), [](const unwind::Frame& frame) {
    return frame.pc != protocol::kCutMarker && unwind::is_signal_frame(wiped_on_fork.rules.find(frame.pc));
  });
}

// Generated code, such as Numba's, can end a walk before it has got to the interpreter.
bool ends_early(const StackWalker& walker) {
  const auto is_libcs = [&](uint32_t level) {
    return level < walker.depth() && inherited.libc.contains(cpu::code_address(walker.frames()[level].pc));
  };
  return !is_libcs(0) && !is_libcs(1);
}

bool is_safe_moment(const unwind::Cursor& caller) {
  // The arena allocator also frees the memory of frames, some of which are still linked.
  if (this_thread().in_allocator != 0 || this_thread().shared) return false;
  // Finding the thread's state could have the loader allocate the thread-local storage that it is allocating now.
  return !interpreter.is_late || !inherited.loader.contains(cpu::code_address(caller.pc));
}

}  // namespace

void MixedStack::forget() {
  era_ = mix(era_, 1);
  kept_count_ = 0;
  sent_count_ = 0;
}

[[gnu::always_inline]] inline void MixedStack::keep_frames(const StackWalker& walker, protocol::StackDelta delta) {
  Kept* last = kept_ + kept_count_;
  while (last != kept_ && last->level >= static_cast<int32_t>(delta.keep)) --last;
  const platform::Module& module = interpreter.module;
  for (uint32_t level = delta.keep; level < delta.keep + delta.add; ++level) {
    protocol::Word word = cpu::code_address(walker.frames()[level].pc);
    const bool is_interpreters = module.contains(word);
    if (is_interpreters && interpreter.is_folded) word = kInterpreterFrame;
    if ((word == kInterpreterFrame && last->word == word) || inherited.tracer.contains(word)) continue;
    const uint64_t flag = is_interpreters ? kMayRunPython : last->summary & kMayRunPython;
    last[1] = {word, (mix(last->summary + level, word) & ~kMayRunPython) | flag, static_cast<int32_t>(level)};
    ++last;
  }
  kept_count_ = last - kept_;
}

// Returns the summary of the native stack.
[[gnu::always_inline]] inline uint64_t MixedStack::walk(Lane& lane, const unwind::Cursor& caller, bool may_remember) {
  StackWalker& walker = lane.walker;
  const bool is_fast = inherited.settings.unwinder == protocol::Unwinder::fast;
  keep_frames(walker,
              is_fast ? walker.walk(caller, wiped_on_fork.rules) : HookScope::walk_with_libunwind(lane, caller).delta);
  uint64_t summary = kept_[kept_count_].summary;
  if ((summary & kMayRunPython) == 0 && ends_early(walker)) summary |= kMayRunPython;
  if (may_be_in_signal_handler(walker)) summary &= ~kMayRunPython;
  if (const uint32_t slot = may_remember ? walker.remember(caller) : kNoSlot; slot != kNoSlot) {
    summaries_[slot] = summary;
  }
  return summary;
}

// The python executable's entry point has libc call its main function, which says nothing of any allocation.
const MixedStack::Kept* MixedStack::after_start_up() const {
  const Kept* const first = kept_ + 1;
  const Kept* const end = first + kept_count_;
  if (first == end || first->word != kInterpreterFrame) return first;
  const Kept* main = std::find_if(first + 1, end, [](const Kept& each) { return !inherited.libc.contains(each.word); });
  return main != end && main->word == kInterpreterFrame ? main : first;
}

// Fills `mixed_`, and returns the number of its frames.
uint32_t MixedStack::interleave(const StackWalker& walker, const Frames& frames) {
  const uint32_t listed = frames.list(listed_);
  uint32_t count = 0;
  const auto add = [&](protocol::Word word) {
    if (count < kMostFrames) mixed_[count++] = word;
  };
  const Kept* kept = kept_ + kept_count_;
  const Kept* const outermost = after_start_up();
  const auto add_native_frames_within = [&](int32_t level) {
    for (; kept >= outermost && kept->level > level; --kept) {
      if (kept->word != kInterpreterFrame || listed == 0 || kept->level == 0) add(kept->word);
    }
  };
  const Kept* outermost_run =
      std::find_if(outermost, kept + 1, [](const Kept& each) { return each.word == kInterpreterFrame; });
  // Unless an extension is on the stack, it does not matter which call of the evaluation loop runs which frame.
  const bool is_pure = outermost_run == kept;
  LoopFinder loops(walker, is_pure ? std::span<const Frame>() : std::span(listed_, listed));
  for (uint32_t first = 0, last = 0; first < listed; first = ++last) {
    while (last + 1 < listed && listed_[last].entry == 0) ++last;
    if (!is_pure) add_native_frames_within(loops.next(listed_[last].entry));
    for (uint32_t number = first; number <= last; ++number) add(listed_[number].word);
  }
  add_native_frames_within(-1);
  if (count < kMostFrames) return count;
  mixed_[protocol::kFramesOfCutStack] = protocol::kCutMarker;
  return protocol::kFramesOfCutStack + 1;
}

protocol::StackDelta MixedStack::send(uint32_t count) {
  uint32_t keep = 0;
  while (keep < count && keep < sent_count_ && sent_[keep] == mixed_[count - 1 - keep]) ++keep;
  std::reverse_copy(mixed_, mixed_ + count - keep, sent_ + keep);
  sent_count_ = count;
  return {keep, count - keep};
}

[[gnu::always_inline]] inline Frames MixedStack::frames_under(uint64_t summary, const Lane& lane,
                                                              const unwind::Cursor& caller) {
  return (summary & kMayRunPython) != 0 && is_safe_moment(caller) ? Frames(lane.walker, caller.sp) : Frames();
}

[[gnu::always_inline]] inline uint64_t MixedStack::digest(uint64_t summary, const Frames& frames) const {
  return mix(frames.digest() + CodeTable::epoch(), summary + era_);
}

uint32_t MixedStack::recall(Lane& lane, const unwind::Cursor& caller) {
  const uint32_t recalled = lane.walker.recall(caller);
  const uint64_t summary = recalled != kNoSlot ? summaries_[recalled] : walk(lane, caller, true);
  const Frames frames = frames_under(summary, lane, caller);
  is_in_python_ = !frames.empty();
  return slots_.find(digest(summary, frames));
}

SentStack MixedStack::find(Lane& lane, const unwind::Cursor& caller) {
  const uint64_t summary = walk(lane, caller, false);
  const Frames frames = frames_under(summary, lane, caller);
  is_in_python_ = !frames.empty();
  // Listing the frames may change the epoch.
  const uint64_t key = digest(summary, frames);
  const bool may_recall = frames.empty() || CodeTable::sees_frees();
  const protocol::StackDelta delta = send(interleave(lane.walker, frames));
  return {delta, may_recall ? slots_.add(key) : kNoSlot};
}

}  // namespace tracelens::python
