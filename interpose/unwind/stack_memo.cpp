#include "interpose/unwind/stack_memo.h"

namespace tracelens::unwind {
namespace {

constexpr uint32_t kMostWords = 512;
constexpr uint32_t kBlankUnits = 2;

}  // namespace

bool StackMemo::begin(const Cursor& first, uint32_t words, uintptr_t top, bool needs_fp) {
  // Describing a stack costs about what several recalls save. A program whose stacks seldom repeat is left alone.
  constexpr uint32_t kMissCost = 6;
  constexpr uint32_t kMostDebt = 1024;
  constexpr uint32_t kRest = 8192;
  if ((debt_ += kMissCost) > kMostDebt) debt_ = kMostDebt - 16 * kMissCost, rest_ = kRest;
  if (words == 0 || words > kMostWords || (top - first.sp) / sizeof top > UINT16_MAX) return false;
  if (!is_used_ || (used_ + 2) * size_t{8} + sizeof(Layout) + (words + 4) * sizeof(uint16_t) > sizeof arena_) {
    if (is_used_) memset(guesses_, 0, sizeof guesses_), memset(by_identity_, 0, sizeof by_identity_);
    used_ = kBlankUnits;
    is_used_ = true;
  }
  layout_at(used_ + 1) = {first.sp, 0, 0, needs_fp ? 1U : 0U};
  return true;
}

uint32_t StackMemo::remember(const Cursor& first) {
  Layout& layout = layout_at(used_ + 1);
  uint16_t* at = offsets(layout);
  for (; layout.count % 4 != 0; ++layout.count) at[layout.count] = at[0];
  uint64_t identity = layout.sp + layout.needs_fp;
  for (uint32_t done = 0; done < layout.count; done += 4) {
    uint64_t four = 0;
    memcpy(&four, at + done, sizeof four);
    identity = cpu::folded_product(identity ^ four, kMixer);
  }
  layout.identity = identity;

  uint16_t& known = by_identity_[identity % std::size(by_identity_)];
  if (layout_at(known).identity != identity) {
    known = used_ + 1;
    used_ += (sizeof layout + layout.count * sizeof *at) / 8;
  }
  last_layout_ = guesses_[guess_] = known;
  return slots_.add(digest(layout, first));
}

void StackMemo::forget() {
  if (is_used_) {
    memset(guesses_, 0, sizeof guesses_), memset(by_identity_, 0, sizeof by_identity_);
    memset(&slots_, 0, sizeof slots_);
  }
  is_used_ = false;
  debt_ = 0;
  // A short thread or program would not earn back the pages that the memo takes.
  rest_ = 256;
}

}  // namespace tracelens::unwind
