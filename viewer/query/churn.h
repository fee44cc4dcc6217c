// The sizes, lifetimes and reallocs of some heap sites, added up.
#pragma once

#include <map>
#include <vector>

#include "viewer/query/figures.h"

namespace tracelens::viewer {

// One histogram. Its bars are in rising order.
struct Histogram {
  std::vector<profile::Spread> bars;
  uint64_t samples = 0;
  uint64_t blocks = 0;

  // The bar that holds the middle block. There must be one.
  const profile::Spread& median() const;
};

class Churn {
 public:
  void add(const profile::Spread& row);
  void add(const profile::Resizes& row) { resizes_ += row; }

  // Scaled to add up to the exact figures of the same sites.
  Histogram histogram(profile::SpreadOf of, const Heap& heap) const;
  const profile::Resizes& resizes() const { return resizes_; }

 private:
  std::map<std::pair<profile::SpreadOf, uint32_t>, profile::Spread> bars_;
  profile::Resizes resizes_;
};

// Whether blocks are grown so often, and by so little, that growing them by a factor would spare most of the calls.
bool grows_in_small_steps(const profile::Resizes& resizes);

}  // namespace tracelens::viewer
