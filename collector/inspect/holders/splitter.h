// Divides a set of blocks among the groups of pointers that lead into it.
//
// A block goes to the best rank that reaches it. Within a rank, paths that use only pointers to the starts of blocks
// come first. What is then reached by one group is that group's, and what is reached by several is shared.
#pragma once

#include "collector/inspect/heap_graph.h"

namespace tracelens::inspect {

// A pointer into a set of blocks.
struct Entry {
  uint32_t block;
  uint32_t link : 31;  // Its number in Links.
  uint32_t is_interior : 1;
};

struct UnnamedRoots;

struct Group {
  const char* kind = "";
  std::string name;
  std::string type;
  uint64_t rank = 0;         // Lower is better.
  bool is_variable = false;  // Its pointers are the words of a root, and not all the same member.
  std::vector<Entry> entries;
  std::shared_ptr<UnnamedRoots> unnamed;  // Only for roots in a module that has no names for them.
};

// A set of blocks, all of which its entries lead to.
struct Part : Group {
  uint32_t label = 0;
  uint64_t bytes = 0;
  uint64_t blocks = 0;
  bool is_crowd = false;  // It gathers all that more than two groups share, whichever those are.
  bool is_mixed = false;  // A crowd whose blocks need not all have the same sharers. It has no name.
  // Of a shared part: the groups that point straight into it, with only those pointers. A mixed one also has the
  // pointers from the groups' other blocks.
  std::vector<Group> nearest;
};

class Splitter {
 public:
  static constexpr uint32_t kWholeHeap = 0;  // The label that every block starts with.

  explicit Splitter(const HeapGraph& graph);

  bool has(uint32_t label, uint32_t block) const { return labels_[block] == label; }
  uint32_t label_of(uint32_t block) const { return labels_[block]; }
  void prefetch(uint32_t block) const { track::prefetch(&labels_[block]); }
  void remove(uint32_t block) { labels_[block] = kRemoved; }
  // Moves what the groups reach out of the set with this label, through that set alone. No part is empty.
  std::vector<Part> split(uint32_t label, std::vector<Group> groups) {
    return split(label, std::move(groups), Rule::share);
  }
  // Likewise for a shared part, among its `nearest`. No path may then lead through a block that a group points to.
  std::vector<Part> split_shared(Part part);
  // Gives each block of a mixed part to the sharer that is nearest to it, which surely holds it.
  std::vector<Part> split_mixed(Part part);

 private:
  static constexpr uint32_t kRemoved = UINT32_MAX;
  static constexpr uint32_t kNoPart = UINT32_MAX;
  static constexpr size_t kAhead = 16;

  enum class Rule : uint8_t {
    share,          // What several groups reach is shared.
    share_between,  // Likewise, but no path leads through a block that a group points to.
    first_come,
  };

  std::vector<Part> split(uint32_t label, std::vector<Group> groups, Rule rule);
  // From this position on, and also those that `visit` adds. It may look at the labels of what they point to.
  template <class Blocks, class Visit>
  void for_each_block(const Blocks& blocks, size_t from, Visit visit);
  void split_rank(uint32_t first, uint32_t end);
  void offer(uint32_t block, uint32_t label);
  void flood(bool with_interior);
  uint32_t join(uint32_t one, uint32_t other);
  uint32_t add_shared_part();
  void find_shared_entries(uint32_t first, uint32_t end);
  void name_shared(uint32_t part);
  void close_claimed();
  void count_claimed(uint32_t first, uint32_t end, uint32_t first_shared);
  bool has_claimed_much() const { return claimed_.size() > graph_.size() / 16; }
  Part& part_of(uint32_t block) { return parts_[labels_[block] - first_label_]; }

  const HeapGraph& graph_;
  std::vector<uint32_t> labels_;
  std::vector<bool> is_open_;  // Claimed by the present flood, in which another group may yet reach it.
  uint32_t next_label_ = kWholeHeap + 1;

  // Of the present split. A part's label is `first_label_` plus its position; those of the groups come first.
  uint32_t source_label_ = 0;
  uint32_t first_label_ = 0;
  uint32_t group_count_ = 0;
  Rule rule_ = Rule::share;
  std::vector<Part> parts_;
  std::map<uint32_t, std::vector<uint32_t>> sharers_;  // Of each shared part.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> joins_;
  uint32_t crowd_ = kNoPart;  // The part that more than two groups share.
  track::FlatArray<uint32_t> claimed_;
  uint32_t followed_ = 0;  // Of `claimed_`.
  std::vector<uint32_t> changed_;
  std::vector<uint32_t> with_interior_pointers_;
};

}  // namespace tracelens::inspect
