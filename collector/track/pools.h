// The blocks that a program describes through tracelens.h.
//
// They form a tree by address. A pool's block lies in a chunk from malloc, in a block of another pool, or in other
// memory. Each byte counts once, for the innermost block that has it: a chunk lends it, and gets it back at the free.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "collector/track/block_table.h"

namespace tracelens::track {

class HeapTracker;

class Pools {
 public:
  enum class Misuse : uint8_t { none, null_pool, null_block, impossible_block, overlap, wrong_pool, unknown_block };

  struct Pool;
  struct Node;
  using Nodes = std::map<uint64_t, Node>;  // By start. They do not overlap.

  struct Node {
    uint64_t start = 0;
    Block block;
    bool is_freed = false;  // It is kept until its place is used again, as its stale pointers must not hide leaks.
    Pool* pool = nullptr;   // Null for a chunk.
    Node* parent = nullptr;
    Node* next = nullptr;  // In its pool.
    Node* previous = nullptr;
    uint64_t inner_bytes = 0;  // Of the live blocks in it.
    std::unique_ptr<Nodes> inner;

    uint64_t end() const { return start + block.size; }
  };

  struct Pool {
    uint64_t address = 0;
    uint64_t live_blocks = 0;
    Node* first = nullptr;
    // They may share their address with any other, so they are not in the tree.
    std::multimap<uint64_t, Block> empty_blocks;
  };

  explicit Pools(HeapTracker& heap) : heap_(heap) {}

  // A block that overlaps earlier ones replaces them. `may_overhang`: the program uses the slack of its chunks.
  Misuse allocate(uint64_t pool, uint64_t address, Block block, bool may_overhang);
  Misuse free(uint64_t pool, uint64_t address);
  Misuse release(uint64_t pool);
  // These two free the blocks in a chunk before it is freed, and in memory that was unmapped.
  void empty_chunk(uint64_t address);
  void empty_range(uint64_t start, uint64_t end);
  // Makes the innermost live block that holds this address a root of the leak scan. False if there is none.
  bool ignore(uint64_t inside);
  void renumber(const std::vector<uint32_t>& merged_into);

  const Nodes& outermost() const { return outermost_; }
  size_t memory() const;

 private:
  static Nodes::iterator first_ending_after(Nodes& nodes, uint64_t address);
  Nodes& siblings_of(const Node* parent) { return parent != nullptr ? *parent->inner : outermost_; }
  void find_chunk(const Pool& pool, uint64_t address);
  uint64_t counted_bytes(const Node& node) const;
  int64_t borrowed_bytes(const Node& node) const;
  void lend(Node& node, int64_t bytes);
  void settle(Node& node);
  // Frees the empty blocks in this range, but for those of the pool that the range is a block of.
  void settle_empty_blocks(uint64_t start, uint64_t end, const Pool* owner = nullptr);
  // Returns whether any of them was live.
  bool erase(Nodes& nodes, uint64_t start, uint64_t end);
  Nodes::iterator erase(Nodes& nodes, Nodes::iterator position);

  HeapTracker& heap_;
  Nodes outermost_;
  std::unordered_map<uint64_t, Pool> pools_;
  std::set<std::pair<uint64_t, uint64_t>> empty_places_;  // The address of each empty block, and of its pool.
  size_t node_count_ = 0;
};

}  // namespace tracelens::track
