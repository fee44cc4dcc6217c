#include "collector/inspect/reachability.h"

namespace tracelens::inspect {

Reachability::Reachability(const std::vector<LiveBlock>& blocks)
    : blocks_(blocks), index_(blocks), is_reached_(blocks.size()), unreached_(blocks.size()) {
  first_target_.reserve(blocks.size());
}

void Reachability::add_heap(uint64_t address, std::span<const uint64_t> words) {
  constexpr uint64_t kWord = sizeof(uint64_t);
  const uint64_t end = address + words.size_bytes();
  for (; next_ < blocks_.size() && blocks_[next_].start < end; ++next_) {
    const LiveBlock& block = blocks_[next_];
    if (first_target_.size() == next_) first_target_.push_back(targets_.size());
    const uint64_t first = (std::max(block.start, address) - address + kWord - 1) / kWord;
    const uint64_t last = (std::clamp(block.end(), address, end) - address) / kWord;
    if (first < last) add_contents(next_, words.subspan(first, last - first));
    if (block.end() > end) break;
  }
}

void Reachability::add_contents(uint32_t block, std::span<const uint64_t> words) {
  uint32_t previous = block;
  for (const uint64_t word : words) {
    const uint32_t target = index_.find(without_tag(word));
    if (target == BlockIndex::kNone || target == previous || is_reached_[target]) continue;
    previous = target;
    is_reached_[block] ? reach(target) : targets_.push_back(target);
  }
}

void Reachability::reach(uint32_t block) {
  const auto mark = [&](uint32_t target) {
    if (is_reached_[target]) return;
    is_reached_[target] = true;
    --unreached_;
    if (target < first_target_.size()) to_follow_.push_back(target);
  };
  for (mark(block); !to_follow_.empty();) {
    const uint32_t source = to_follow_.back();
    to_follow_.pop_back();
    const size_t end = source + 1 < first_target_.size() ? first_target_[source + 1] : targets_.size();
    for (size_t at = first_target_[source]; at < end; ++at) mark(targets_[at]);
  }
}

}  // namespace tracelens::inspect
