#include "collector/inspect/reachability.h"

#include <utility>

namespace tracelens::inspect {

Reachability::Reachability(const std::vector<LiveBlock>& blocks)
    : blocks_(blocks), index_(blocks), is_reached_(blocks.size()), unreached_(blocks.size()) {
  first_target_.reserve(blocks.size());
}

void Reachability::add_heap(uint64_t address, std::span<const uint64_t> words) {
  constexpr uint64_t kWord = sizeof(uint64_t);
  const uint64_t end = address + words.size_bytes();
  pointers_.clear();
  for (; next_ < blocks_.size() && blocks_[next_].start < end; ++next_) {
    const LiveBlock& block = blocks_[next_];
    const uint64_t last = (std::clamp(block.end(), address, end) - address) / kWord;
    for (uint64_t at = (std::max(block.start, address) - address + kWord - 1) / kWord; at < last; ++at) {
      if (index_.may_find(without_tag(words[at]))) pointers_.push_back({next_, without_tag(words[at])});
    }
    if (block.end() > end) break;
  }
  constexpr size_t kAhead = 12;
  for (size_t at = 0; at < pointers_.size(); ++at) {
    if (at + 2 * kAhead < pointers_.size()) index_.prefetch_bucket(pointers_[at + 2 * kAhead].address);
    if (at + kAhead < pointers_.size()) index_.prefetch_block(pointers_[at + kAhead].address);
    add_pointer(pointers_[at].source, index_.find(pointers_[at].address));
  }
}

void Reachability::add_pointer(uint32_t source, uint32_t target) {
  if (target == BlockIndex::kNone || target == source || is_reached_[target]) return;
  if (is_reached_[source]) return reach(target);
  if (first_target_.size() > source && targets_.back() == target) return;
  if (targets_.size() == UINT32_MAX) throw std::bad_alloc();
  first_target_.resize(source + 1, static_cast<uint32_t>(targets_.size()));
  targets_.push_back(target);
}

// Breadth first, so that the lists of the next blocks can be on their way from memory.
void Reachability::reach(uint32_t block) {
  constexpr size_t kAhead = 8;
  constexpr size_t kMostDone = 4096;
  const auto mark = [&](uint32_t target) {
    if (is_reached_[target]) return;
    is_reached_[target] = true;
    --unreached_;
    if (target < first_target_.size()) __builtin_prefetch(&first_target_[target]), to_follow_.push_back(target);
  };
  to_follow_.clear();
  mark(block);
  for (size_t done = 0; done < to_follow_.size(); ++done) {
    // A long list would otherwise leave every block of it in the queue.
    if (done >= kMostDone && done >= to_follow_.size() / 2) {
      to_follow_.erase(to_follow_.begin(), to_follow_.begin() + static_cast<ptrdiff_t>(std::exchange(done, 0)));
    }
    if (done + kAhead < to_follow_.size()) __builtin_prefetch(&targets_[first_target_[to_follow_[done + kAhead]]]);
    const uint32_t source = to_follow_[done];
    const size_t end = source + 1 < first_target_.size() ? first_target_[source + 1] : targets_.size();
    for (size_t at = first_target_[source]; at < end; ++at) mark(targets_[at]);
  }
}

}  // namespace tracelens::inspect
