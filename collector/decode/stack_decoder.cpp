#include "collector/decode/stack_decoder.h"

namespace tracelens::decode {

// A random offset to every address: two eras mistake each other's steps with a chance of one in 2^64.
StackDecoder::Era StackDecoder::new_era() {
  const uint64_t bits = ++eras_ * 0xbf58476d1ce4e5b9;
  return Era{(bits ^ bits >> 31) * 0x94d049bb133111eb};
}

StackId StackDecoder::pin(StackId stack) {
  std::vector<StackId> missing;
  StackId pinned = StackId::empty;
  for (; stack != StackId::empty; stack = tree_.nodes()[profile::index(stack)].parent) {
    if (const auto known = pinned_ids_.find(profile::index(stack)); known != pinned_ids_.end()) {
      pinned = known->second;
      break;
    }
    missing.push_back(stack);
  }
  for (auto node = missing.rbegin(); node != missing.rend(); ++node) {
    pinned = pinned_ids_[profile::index(*node)] = pinned_.child(pinned, tree_.nodes()[profile::index(*node)].location);
  }
  return pinned;
}

void StackDecoder::replace_tree(track::StackTree tree) {
  tree_ = std::move(tree);
  pinned_ids_ = {};
}

void StackDecoder::descend_tree(std::span<RingStack::Level> levels, symbols::AddressSpace& space, Era era,
                                StepCache& cache) {
  StackId node = levels.data()[-1].node;
  locations_.clear();
  for (const RingStack::Level& level : levels)
    locations_.push_back(space.locate(level.key - static_cast<uint64_t>(era)));
  tree_.prefetch_descent(node, locations_);
  for (size_t number = 0; RingStack::Level & level : levels) {
    const symbols::LocationId location = locations_[number++];
    const bool is_cut = node == StackId::empty && location != symbols::LocationId::none &&
                        space.lacks_callers(level.key - static_cast<uint64_t>(era));
    level.node = step_in(tree_, is_cut ? tree_.child(node, symbols::LocationId::cut) : node, location);
    cache.step(level.hash) = {level.key, node, level.node};
    node = level.node;
  }
}

}  // namespace tracelens::decode
