// Makes room by merging the coldest stacks into their callers. Every total stays as it was.
#pragma once

#include <vector>

#include "collector/track/stack_tree.h"

namespace tracelens::track {

class Folding {
 public:
  explicit Folding(const StackTree& tree) : old_(tree), heat_(tree.nodes().size()) {}

  // First, say what matters.
  void warm(StackId stack, uint64_t count, uint64_t bytes, uint64_t held_bytes);
  void keep(StackId stack) { heat_[profile::index(stack)] = kKept; }

  // Then choose the hottest third of the nodes,
  void choose();
  // and move every reference: to the same stack, or to the "folded" node under its nearest caller that was kept.
  StackId move(StackId stack);
  void move(profile::Process& ended);

  StackTree& new_tree() { return new_; }

 private:
  static constexpr float kKept = 1e30F;

  const StackTree& old_;
  StackTree new_;
  std::vector<float> heat_;  // Of a node's whole subtree, so a caller is never colder than its callees.
  std::vector<StackId> nearest_kept_;
  float threshold_ = 0;
};

// `merged_into` gives the new index of each old site.
void renumber_sites(std::vector<profile::HeapSample>& samples, const std::vector<uint32_t>& merged_into);

}  // namespace tracelens::track
