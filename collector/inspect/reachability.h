// Which blocks can be reached from the roots, by any aligned word that points into them.
//
// Following pointers one by one would cost a system call each. So the heap is read once, in order of address: a block
// that is known to be reachable marks its targets at once, and any other keeps a list of them for when it is.
#pragma once

#include <bit>
#include <functional>
#include <span>

#include "collector/inspect/block_index.h"
#include "collector/inspect/heap_graph.h"
#include "collector/inspect/slack.h"

namespace tracelens::inspect {

// Interpreters and lock-free structures keep tags in a pointer's unused top bits.
constexpr uint64_t without_tag(uint64_t word) { return word & ~uint64_t{0} >> 16; }

// Whether a block of this size may hold just the count that `new[]` puts before an array, with its padding.
constexpr bool may_be_array_count(uint64_t bytes) {
  return bytes >= kWord && bytes <= 4096 && std::has_single_bit(bytes);
}

class Reachability {
 public:
  static constexpr uint32_t kRoot = BlockIndex::kNone;

  struct Options {
    uint64_t most_pointers = UINT64_MAX;  // To keep more throws std::length_error.
    uint64_t words_to_read = 0;           // The more there are, the more of them look like pointers by chance.
    Slack slack = Slack::unused;
    // Is given every pointer, also those to blocks that are reached already. They are followed only in end_heap(), all
    // at once, which lets the waits for memory overlap.
    HeapGraph* log = nullptr;
    std::span<const uint8_t> header_bytes;  // If not empty: for each block, the first bytes that no reference leads to.
    // Set under allocators other than glibc's, whose blocks may touch: whether this one could hold the elements of a
    // std::vector.
    std::function<bool(uint32_t block)> may_hold_elements;
    // If set: whether a number of 32 bits that leads this far into a block is only a number.
    std::function<bool(uint32_t block, uint64_t offset)> is_mere_number;
    // If set: the function of this name in round_addresses.h.
    std::function<bool(Span block, std::span<const uint64_t> words)> is_round_by_chance;
  };
  struct Edge {
    uint32_t source;  // Or kRoot.
    uint32_t target;

    bool operator==(const Edge&) const = default;
  };

  Reachability(const BlockList& blocks, const Options& options);

  const BlockIndex& index() const { return index_; }
  // These two come before the heap, or after all of it.
  void add_roots(std::span<const uint64_t> words, uint64_t address = 0);  // The address is for the log.
  void reach(uint32_t block);
  // In rising order. What lies between blocks is ignored.
  void add_heap(uint64_t address, std::span<const uint64_t> words);
  // After the heap, in rising order of chunks. `source` is a chunk's number, or kRoot.
  void add_chunk_words(uint32_t source, uint64_t address, std::span<const uint64_t> words, bool is_freed);
  void end_heap();

  bool is_reached(uint32_t block) const { return is_reached_[block]; }
  bool has_reached_all() const { return unreached_ == 0; }
  bool needs_more() const { return options_.log != nullptr ? options_.log->room != 0 : !has_reached_all(); }
  // The pointers just past a block that may_be_array_count(). They have not been followed.
  const std::vector<Edge>& pointers_to_ends() const { return pointers_to_ends_; }
  // The pointers to a block that may rather be the end of a vector in the block before. Not followed either.
  const std::vector<Edge>& vector_ends() const { return vector_ends_; }
  // How many more numbers of four bytes may be kept.
  uint64_t room() const { return options_.most_pointers - std::min<uint64_t>(options_.most_pointers, lists_.size()); }

  // For a block that is not reached, this visits at least those that it points to and that are not reached either.
  template <class Visit>
  void for_each_target(uint32_t source, Visit visit) const {
    if (is_log_whole_) {
      for (const HeapGraph::Pointer pointer : options_.log->pointers_of(source)) visit(pointer.target);
      return;
    }
    if (source >= links_.size() || links_[source] == source) return;
    uint32_t last = links_[source];
    if (last >= kList) {
      const uint32_t* entry = &lists_[last - kList];
      for (; *entry < kList; ++entry) visit(*entry);
      last = *entry - kList;
    }
    visit(last);
  }

 private:
  struct Candidate {
    uint32_t source;
    uint32_t position;  // Among the words at hand.
    BlockIndex::Bucket bucket;
  };

  // A block's link is its only target, or with this bit the place of its list, whose last entry has the bit too.
  static constexpr uint32_t kList = 1U << 31;

  std::span<Candidate> find_candidates(uint64_t address, std::span<const uint64_t> words);
  uint32_t target_of(uint32_t source, std::span<const uint64_t> words, size_t position, BlockIndex::Bucket bucket);
  uint32_t target_of(uint32_t source, std::span<const uint64_t> words, size_t position);
  uint32_t chunk_target_of(std::span<const uint64_t> words, size_t position) const;
  uint32_t chunk_around(uint32_t block) const;
  void mark_chunk_around(uint32_t block);
  void log_pointer(uint32_t source, uint64_t place, uint32_t target, uint64_t word);
  bool is_amid_random_data(std::span<const uint64_t> words, size_t position) const;
  bool may_end_vector(uint32_t block, std::span<const uint64_t> words, size_t position) const;
  uint64_t end_with_slack(uint64_t address, std::span<const uint64_t> words);
  void add_pointer(uint32_t source, uint32_t target);
  void mark(uint32_t block);
  void follow_marked();

  const BlockList& blocks_;
  const Options options_;
  const uint64_t trusted_tagged_offset_;
  BlockIndex index_;
  const bool has_chunks_;
  std::vector<bool> is_reached_;
  size_t unreached_;
  track::FlatArray<uint32_t> links_;  // Of each block up to the last that has a target. With none, its own number.
  track::FlatArray<uint32_t> lists_;
  std::vector<Candidate> candidates_;
  std::vector<Edge> pointers_to_ends_;
  std::vector<Edge> vector_ends_;
  Edge latest_{kRoot, BlockIndex::kNone};
  std::vector<uint32_t> to_follow_;
  bool is_log_whole_ = false;  // It has the pointers of every block, in place of `links_`.
  uint32_t next_ = 0;          // The first block that has not been read to its end.
  Span usable_;                // The latest block whose header was read, with its slack.
};

}  // namespace tracelens::inspect
