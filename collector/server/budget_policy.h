// Decides what to give up when the collector nears --max-memory. Ended processes can be left out, and stacks folded.
// Live blocks cannot, since each is needed to make sense of its free.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace tracelens::server {

class BudgetPolicy {
 public:
  struct Decision {
    bool warns_of_blocks = false;  // These two are true once at most.
    bool warns_of_folding = false;
    bool folds = false;
  };

  explicit BudgetPolicy(uint64_t max_memory) : max_memory_(max_memory) {}

  bool has_too_many_processes(uint64_t process_bytes) const { return process_bytes > max_memory_ / 2 / kCopies; }

  // If it says to fold, the caller does so before it asks again.
  Decision decide(uint64_t stack_bytes, uint64_t block_bytes) {
    Decision decision;
    decision.warns_of_blocks = block_bytes > max_memory_ && !std::exchange(has_warned_of_blocks_, true);
    const uint64_t room = std::max(max_memory_ - std::min(max_memory_, block_bytes), max_memory_ / 4) / kCopies;
    if (has_just_folded_) stack_bytes_after_folding_ = stack_bytes;
    // Stacks that folding could not shrink must grow by a quarter before it is tried again.
    decision.folds = has_just_folded_ = stack_bytes > std::max(room, stack_bytes_after_folding_ / 4 * 5);
    decision.warns_of_folding = decision.folds && !std::exchange(has_warned_of_folding_, true);
    return decision;
  }

 private:
  // Writing a profile takes a copy of the processes, stacks and sites, and so does folding.
  static constexpr uint64_t kCopies = 3;

  uint64_t max_memory_;
  uint64_t stack_bytes_after_folding_ = 0;
  bool has_just_folded_ = false;
  bool has_warned_of_blocks_ = false;
  bool has_warned_of_folding_ = false;
};

}  // namespace tracelens::server
