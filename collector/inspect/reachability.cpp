#include "collector/inspect/reachability.h"

#include <stdexcept>
#include <utility>

namespace tracelens::inspect {

Reachability::Reachability(const BlockList& blocks, uint64_t most_pointers)
    : blocks_(blocks),
      most_pointers_(most_pointers),
      index_(blocks),
      is_reached_(blocks.size()),
      unreached_(blocks.size()) {}

void Reachability::add_heap(uint64_t address, std::span<const uint64_t> words) {
  constexpr uint64_t kWord = sizeof(uint64_t);
  const uint64_t end = address + words.size_bytes();
  pointers_.clear();
  for (; next_ < blocks_.size() && blocks_.start(next_) < end; ++next_) {
    const Span block = blocks_[next_];
    const uint64_t last = (std::clamp(block.end, address, end) - address) / kWord;
    for (uint64_t at = (std::max(block.start, address) - address + kWord - 1) / kWord; at < last; ++at) {
      if (index_.may_find(without_tag(words[at]))) pointers_.push_back({next_, without_tag(words[at])});
    }
    if (block.end > end) break;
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
  while (links_.size() < source) links_.add(links_.size());
  if (links_.size() == source) links_.add(target);
  uint32_t& link = links_[source];
  if (((link < kList ? link : lists_.end()[-1]) & ~kList) == target) return;
  if (lists_.size() >= most_pointers_) throw std::length_error("too many pointers");
  if (link < kList) link = lists_.add(link) | kList;
  lists_.end()[-1] &= ~kList;
  lists_.add(target | kList);
}

// Breadth first, so that the links of the next blocks can be on their way from memory.
void Reachability::reach(uint32_t block) {
  constexpr size_t kAhead = 8;
  constexpr size_t kMostDone = 4096;
  const auto mark = [&](uint32_t target) {
    if (is_reached_[target]) return;
    is_reached_[target] = true;
    --unreached_;
    if (target < links_.size()) track::prefetch(&links_[target]), to_follow_.push_back(target);
  };
  to_follow_.clear();
  mark(block);
  for (size_t done = 0; done < to_follow_.size(); ++done) {
    // A long list would otherwise leave every block of it in the queue.
    if (done >= kMostDone && done >= to_follow_.size() / 2) {
      to_follow_.erase(to_follow_.begin(), to_follow_.begin() + static_cast<ptrdiff_t>(std::exchange(done, 0)));
    }
    if (done + kAhead < to_follow_.size()) {
      if (const uint32_t link = links_[to_follow_[done + kAhead]]; link >= kList)
        track::prefetch(&lists_[link - kList]);
    }
    uint32_t last = links_[to_follow_[done]];
    if (last >= kList) {
      const uint32_t* entry = &lists_[last - kList];
      for (; *entry < kList; ++entry) mark(*entry);
      last = *entry - kList;
    }
    mark(last);
  }
}

}  // namespace tracelens::inspect
