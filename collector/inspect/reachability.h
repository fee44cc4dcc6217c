// Which blocks can be reached from the roots, by any aligned word that points into them.
//
// Following pointers one by one would cost a system call each. So the heap is read once, in order of address: a block
// that is known to be reachable marks its targets at once, and any other keeps a list of them for when it is.
#pragma once

#include <span>

#include "collector/inspect/block_index.h"

namespace tracelens::inspect {

// Interpreters and lock-free structures keep tags in a pointer's unused top bits.
constexpr uint64_t without_tag(uint64_t word) { return word & ~uint64_t{0} >> 16; }

class Reachability {
 public:
  // Throws std::length_error when more than `most_pointers` would have to be kept.
  Reachability(const BlockList& blocks, uint64_t most_pointers);

  const BlockIndex& index() const { return index_; }
  // Before the heap, or after all of it.
  void add_root(uint64_t word) {
    if (const uint32_t block = index_.find(without_tag(word)); block != BlockIndex::kNone) reach(block);
  }
  // In rising order. What lies between blocks is ignored.
  void add_heap(uint64_t address, std::span<const uint64_t> words);

  bool is_reached(uint32_t block) const { return is_reached_[block]; }
  bool has_reached_all() const { return unreached_ == 0; }

 private:
  struct Pointer {
    uint32_t source;
    uint64_t address;
  };

  // A block's link is its only target, or with this bit the place of its list, whose last entry has the bit too.
  static constexpr uint32_t kList = 1U << 31;

  void add_pointer(uint32_t source, uint32_t target);
  void reach(uint32_t block);

  const BlockList& blocks_;
  const uint64_t most_pointers_;
  BlockIndex index_;
  std::vector<bool> is_reached_;
  size_t unreached_;
  track::FlatArray<uint32_t> links_;  // Of each block up to the last that has a target. With none, its own number.
  track::FlatArray<uint32_t> lists_;
  std::vector<Pointer> pointers_;
  std::vector<uint32_t> to_follow_;
  uint32_t next_ = 0;  // The first block that has not been read to its end.
};

}  // namespace tracelens::inspect
