#include "collector/stream/stack_decoder.h"

namespace tracelens::stream {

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

void StackDecoder::replace_tree(books::StackTree tree) {
  tree_ = std::move(tree);
  pinned_ids_ = {};
}

StackId StackDecoder::step_in(books::StackTree& tree, StackId from, uint64_t return_address,
                              naming::AddressSpace& space) {
  const books::LocationId location = space.locate(return_address);
  return location == books::LocationId::none ? from : tree.child(from, location);
}

}  // namespace tracelens::stream
