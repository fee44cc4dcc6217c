// The latest steps down the stack tree, and the latest sites, so that most stacks are decoded without the tree.
#pragma once

#include <cstdlib>
#include <memory>

#include "collector/profile/profile.h"

namespace tracelens::decode {

class StepCache {
 public:
  struct Step {
    uint64_t key;
    profile::StackId from;
    profile::StackId to;
  };

  StepCache() {
    if (!entries_) throw std::bad_alloc();
  }

  Step& step(uint64_t hash) { return entries_->steps[hash >> (64 - kBits)]; }
  // A guess, which may be the number of any site or of none.
  uint32_t& site(profile::StackId stack) { return entries_->sites[profile::index(stack) % kEntries]; }

 private:
  static constexpr int kBits = 16;
  static constexpr size_t kEntries = size_t{1} << kBits;

  struct Entries {
    Step steps[kEntries];
    uint32_t sites[kEntries];
  };

  // calloc touches no page.
  std::unique_ptr<Entries, decltype(&std::free)> entries_{static_cast<Entries*>(std::calloc(1, sizeof(Entries))),
                                                          std::free};
};

}  // namespace tracelens::decode
