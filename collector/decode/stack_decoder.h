// From a ring's "keep these frames, add those" to a node of the stack tree.
#pragma once

#include <span>
#include <vector>

#include "collector/decode/step_cache.h"
#include "collector/symbols/address_space.h"
#include "collector/track/stack_tree.h"
#include "interpose/protocol/ring.h"

namespace tracelens::decode {

using profile::StackId;

// The previous stack of one ring.
struct RingStack {
  struct Level {
    StackId node{};
    uint64_t key = 0;
    uint64_t hash = 0;  // Of the addresses from the root down to here.
  };
  std::vector<Level> levels{Level{}};
  uint32_t depth = 0;
};

class StackDecoder {
 public:
  // What one process's addresses mean between two unloads. Remembered steps hold only within it.
  enum class Era : uint64_t {};

  explicit StackDecoder(track::StackTree& tree) : tree_(tree) {}

  Era new_era();

  // The frames to add lie in `ring` from `position`. The caller has checked the delta against the stack's depth. This
  // uses nothing but its arguments, and returns the levels that the cache lacks, which descend_tree() must then get.
  [[gnu::always_inline]] static std::span<RingStack::Level> apply(RingStack& stack, protocol::StackDelta delta,
                                                                  protocol::Ring ring, uint64_t position, Era era,
                                                                  StepCache& cache) {
    stack.depth = delta.keep + delta.add;
    if (stack.depth >= stack.levels.size()) [[unlikely]] {
      stack.levels.resize(stack.depth + 16);
    }
    RingStack::Level* const first = &stack.levels[delta.keep];
    // A step's slot follows from the addresses alone, so all of them are fetched before any is needed.
    uint64_t hash = first->hash;
    for (uint32_t number = 0; number < delta.add; ++number) {
      const uint64_t key = ring[position + number] + static_cast<uint64_t>(era);
      hash = (hash ^ key) * 0x9e3779b97f4a7c15;
      first[number + 1].key = key, first[number + 1].hash = hash;
      track::prefetch(&cache.step(hash));
    }
    StackId node = first->node;
    for (RingStack::Level& level : std::span(first + 1, delta.add)) {
      const StepCache::Step& step = cache.step(level.hash);
      if (step.key != level.key || step.from != node) [[unlikely]] {
        return {&level, first + 1 + delta.add};
      }
      level.node = node = step.to;
    }
    return {};
  }
  void descend_tree(std::span<RingStack::Level> levels, symbols::AddressSpace& space, Era era, StepCache& cache);

  // Folding renumbers the heap's stacks. All others, whose ids --events has already written, are copied to a tree that
  // only grows. In a profile, that one comes first.
  StackId pin(StackId stack);
  StackId descend(StackId pinned, uint64_t return_address, symbols::AddressSpace& space) {
    return step_in(pinned_, pinned, space.locate(return_address));
  }
  const track::StackTree& pinned_tree() const { return pinned_; }
  void replace_tree(track::StackTree tree);

 private:
  static StackId step_in(track::StackTree& tree, StackId from, symbols::LocationId location) {
    return location == symbols::LocationId::none ? from : tree.child(from, location);
  }

  track::StackTree& tree_;
  track::StackTree pinned_;
  tsl::robin_map<uint64_t, StackId, AddressHash> pinned_ids_;
  std::vector<symbols::LocationId> locations_;
  uint64_t eras_ = 0;
};

}  // namespace tracelens::decode
