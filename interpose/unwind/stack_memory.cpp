#include "interpose/unwind/stack_memory.h"

#include <algorithm>
#include <cstring>

#include "interpose/platform/platform.h"
#include "interpose/unwind/frame_search.h"
#include "interpose/unwind/prologue.h"

namespace tracelens::unwind {
namespace {

constexpr uintptr_t kPage = 4096;
constexpr uintptr_t kLargestStep = uintptr_t{64} << 20;

// Probing cannot find the end of a stack that has no guard page, and what lies below it may be a fiber's stack, which
// the program may unmap. libc's descriptor of the thread, at `top`, holds the start and the length of the block that it
// lies in. Their place differs between releases, so they are known by their values. 0 if they are not there.
uintptr_t start_of_stack_block(uintptr_t top) {
  constexpr uintptr_t kDescriptorBytes = 2048;
  constexpr uintptr_t kSmallestStack = 16 << 10;
  constexpr uintptr_t kMostAboveTop = 1 << 20;
  if (!platform::is_readable(top)) return 0;
  const uintptr_t end =
      platform::is_readable(top + kDescriptorBytes) ? top + kDescriptorBytes : (top / kPage + 1) * kPage;
  for (const auto* word = reinterpret_cast<const uintptr_t*>(top); uintptr_t(word + 2) <= end; ++word) {
    const uintptr_t start = word[0];
    const uintptr_t length = word[1];
    if (start < top && length >= kSmallestStack && length < start && start + length - top < kMostAboveTop) return start;
  }
  return 0;
}

// 0 if that is unknown.
[[gnu::noinline]] uintptr_t fixed_bytes_of_frame(uintptr_t return_address) {
  constexpr uintptr_t kLongestPrologue = 256;
  const platform::ErrnoKeeper keeper;
  const uintptr_t call = return_address - 1;
  FrameInfo frame;
  if (!find_frame(code_lookup.find_code(call), call, frame)) return 0;
  const uintptr_t end = std::min(call, frame.function_start + kLongestPrologue);
  const bool is_readable = platform::is_readable(frame.function_start) && platform::is_readable(end + 16);
  return is_readable ? bytes_taken_by_prologue(frame.function_start, end) : 0;
}

}  // namespace

bool ThreadStack::move_top_above(uintptr_t sp) {
  const uintptr_t top = platform::stack_top_above(sp);
  // A fiber above the thread's stack must not make us forget that stack.
  if (top <= sp || top - sp > kLargestStep) return false;
  const platform::ErrnoKeeper keeper;
  low_ = high_ = top;
  floor_ = start_of_stack_block(top);
  return true;
}

bool ThreadStack::extend_to(uintptr_t sp) {
  if ((sp >= high_ && !move_top_above(sp)) || sp < floor_ || low_ - sp > kLargestStep) return false;
  const platform::ErrnoKeeper keeper;
  // Upwards, since a probe just below the main thread's stack would grow it.
  for (uintptr_t page = (sp / kPage + 1) * kPage; page < low_; page += kPage) {
    if (!platform::is_readable(page)) {
      floor_ = page + kPage;
      return false;
    }
  }
  low_ = std::max(sp / kPage * kPage, floor_);
  return true;
}

bool ProbedMemory::is_readable(uintptr_t address) {
  if (address / kPage == last_page_ || stack_.contains(address)) return true;
  const platform::ErrnoKeeper keeper;
  if (!platform::is_readable(address)) return false;
  last_page_ = address / kPage;
  return true;
}

bool ProbedMemory::read(uintptr_t address, uintptr_t& value) {
  if (!holds(address, address + sizeof value)) return false;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return true;
}

uintptr_t PageCrossings::longest_step(uintptr_t pc) {
  uint64_t& entry = large_frames_[pc * kMixer >> (64 - kFrameBits)];
  if (entry >> 16 != pc) {
    uintptr_t bytes = 0;
    with_room([&] { bytes = fixed_bytes_of_frame(pc); });
    entry = pc << 16 | std::min<uintptr_t>((bytes + kPage - 1) / kPage + 1, UINT16_MAX);
  }
  return static_cast<uint16_t>(entry) * kPage;
}

void PageCrossings::forget() {
  memset(keys_, 0, sizeof keys_);
  memset(large_frames_, 0, sizeof large_frames_);
}

bool OtherStack::cross(uintptr_t from, uintptr_t to) {
  const uint64_t key = PageCrossings::key_of(from_, to);
  if (is_far_ || !crossings_.has(key)) {
    if (!probed_.holds(from, to)) return false;
    new_crossing_ = key;
  }
  page_ = (to - 1) / kPage;
  return true;
}

}  // namespace tracelens::unwind
