#include "collector/inspect/holders/splitter.h"

#include <fmt/format.h>

#include "collector/profile/holder_kinds.h"

namespace tracelens::inspect {

Splitter::Splitter(const HeapGraph& graph) : graph_(graph), is_open_(graph.size()) {
  track::reserve_in_huge_pages(labels_, graph.size());
  labels_.resize(graph.size());
}

std::vector<Part> Splitter::split(uint32_t label, std::vector<Group> groups, Rule rule) {
  std::ranges::stable_sort(groups, {}, &Group::rank);
  rule_ = rule;
  source_label_ = label;
  first_label_ = next_label_;
  group_count_ = groups.size();
  parts_.clear();
  for (Group& group : groups) parts_.push_back({std::move(group), next_label_++});
  for (uint32_t first = 0, end = 0; first < group_count_; first = end) {
    while (end < group_count_ && parts_[end].rank == parts_[first].rank) ++end;
    split_rank(first, end);
  }
  for (Part& part : parts_) std::erase_if(part.entries, [&](Entry entry) { return !has(part.label, entry.block); });
  std::erase_if(parts_, [](const Part& part) { return part.blocks == 0; });
  return std::move(parts_);
}

std::vector<Part> Splitter::split_shared(Part part) {
  std::vector<Group> groups = std::move(part.nearest);
  groups.push_back({part.kind, "shared through other blocks", "", UINT64_MAX, false, std::move(part.entries)});
  return split(part.label, std::move(groups), Rule::share_between);
}

std::vector<Part> Splitter::split_mixed(Part part) {
  std::vector<Part> pieces = split(part.label, std::move(part.nearest), Rule::first_come);
  for (Part& piece : pieces) {
    piece.kind = part.kind;
    piece.name = fmt::format("shared by {} and others", piece.name);
    piece.type.clear();
  }
  return pieces;
}

// Each block waits for memory three times in a row. These waits overlap with the work on the blocks before it.
template <class Blocks, class Visit>
void Splitter::for_each_block(const Blocks& blocks, size_t from, Visit visit) {
  for (size_t at = from; at < blocks.size(); ++at) {
    if (at + 3 * kAhead < blocks.size()) {
      track::prefetch(&graph_.first_pointer[blocks[at + 3 * kAhead]]);
      track::prefetch(graph_.pointers_of(blocks[at + 2 * kAhead]).data());
      const uint32_t next = blocks[at + kAhead];
      prefetch(next);
      const auto pointers = graph_.pointers_of(next);
      for (const HeapGraph::Pointer pointer : pointers.first(std::min(pointers.size(), kAhead)))
        prefetch(pointer.target);
    }
    visit(blocks[at]);
  }
}

void Splitter::split_rank(uint32_t first, uint32_t end) {
  const uint32_t first_shared = parts_.size();
  for (const bool with_interior : {false, true}) {
    for (uint32_t part = first; part < end; ++part) {
      // offer() may add a part, and so move this one.
      for (size_t at = 0; at < parts_[part].entries.size(); ++at) {
        if (at + kAhead < parts_[part].entries.size()) prefetch(parts_[part].entries[at + kAhead].block);
        const Entry entry = parts_[part].entries[at];
        if ((entry.is_interior != 0) == with_interior) offer(entry.block, first_label_ + part);
      }
    }
    if (rule_ == Rule::share_between && !with_interior) close_claimed();
    for_each_block(std::exchange(with_interior_pointers_, {}), 0, [&](uint32_t block) {
      for (const HeapGraph::Pointer pointer : graph_.pointers_of(block)) offer(pointer.target, labels_[block]);
    });
    flood(with_interior);
    close_claimed();
  }
  count_claimed(first, end, first_shared);
  for (uint32_t part = first_shared; part < parts_.size(); ++part) name_shared(part);
  if (parts_.size() > first_shared) find_shared_entries(first, end);
  claimed_ = {};
  followed_ = 0;
  crowd_ = kNoPart;
  joins_.clear();
  sharers_.clear();
}

void Splitter::close_claimed() {
  if (has_claimed_much()) return is_open_.assign(is_open_.size(), false);
  for (const uint32_t block : claimed_) is_open_[block] = false;
}

void Splitter::count_claimed(uint32_t first, uint32_t end, uint32_t first_shared) {
  const auto count = [&](uint32_t block) {
    part_of(block).bytes += graph_.bytes_of(block);
    part_of(block).blocks += graph_.sites[block] != HeapGraph::kUnrecorded ? 1 : 0;
  };
  if (!has_claimed_much()) {
    std::ranges::for_each(claimed_, count);
    return;
  }
  // A pass over all blocks in order is quicker than so many jumps.
  for (uint32_t block = 0; block < graph_.size(); ++block) {
    const uint32_t part = labels_[block] - first_label_;
    if ((part >= first && part < end) || (part >= first_shared && part < parts_.size())) count(block);
  }
}

inline void Splitter::offer(uint32_t block, uint32_t label) {
  constexpr uint32_t kFewClaimed = 1 << 16;
  const uint32_t present = labels_[block];
  if (present == source_label_) {
    labels_[block] = label;
    is_open_[block] = rule_ != Rule::first_come;
    if (claimed_.size() == kFewClaimed) claimed_.reserve(graph_.size());
    claimed_.add(block);
  } else if (present != label && is_open_[block]) {
    labels_[block] = first_label_ + join(present - first_label_, label - first_label_);
    if (labels_[block] != present) changed_.push_back(block);
  }
}

// A label changes at most twice, to that of a pair and then to the crowd's, so this takes linear time.
void Splitter::flood(bool with_interior) {
  const auto follow = [&](uint32_t block) {
    bool has_put_off = false;
    const auto pointers = graph_.pointers_of(block);
    for (size_t at = 0; at < pointers.size(); ++at) {
      if (at + kAhead < pointers.size()) prefetch(pointers[at + kAhead].target);
      const HeapGraph::Pointer pointer = pointers[at];
      if (with_interior || pointer.offset == 0) {
        offer(pointer.target, labels_[block]);
      } else {
        has_put_off |= has(source_label_, pointer.target);
      }
    }
    return has_put_off;
  };
  for_each_block(claimed_, followed_, [&](uint32_t block) {
    if (follow(block)) with_interior_pointers_.push_back(block);
  });
  followed_ = claimed_.size();
  // Every block is claimed by now.
  while (!changed_.empty()) for_each_block(std::exchange(changed_, {}), 0, follow);
}

uint32_t Splitter::add_shared_part() {
  parts_.push_back({{.kind = profile::holder_kind::kShared}, next_label_++});
  return parts_.size() - 1;
}

uint32_t Splitter::join(uint32_t one, uint32_t other) {
  constexpr size_t kMostPairs = 4096;
  const std::pair<uint32_t, uint32_t> key = std::minmax(one, other);
  if (const auto known = joins_.find(key); known != joins_.end()) return known->second;
  std::vector<uint32_t> added;
  for (const uint32_t part : {key.first, key.second}) {
    if (part < group_count_) added.push_back(part);
    if (part >= group_count_ && part != crowd_) added.insert(added.end(), sharers_[part].begin(), sharers_[part].end());
  }
  const bool is_crowded = one == crowd_ || other == crowd_;
  if (key.second < group_count_ && sharers_.size() < kMostPairs) {
    const uint32_t pair = add_shared_part();
    sharers_[pair] = std::move(added);
    return joins_[key] = pair;
  }
  if (!is_crowded && added.size() == 3 && (added[0] == added[1] || added[0] == added[2]))
    return joins_[key] = key.second;
  if (crowd_ == kNoPart) crowd_ = add_shared_part();
  parts_[crowd_].is_crowd = true;
  sharers_[crowd_].insert(sharers_[crowd_].end(), added.begin(), added.end());
  return joins_[key] = crowd_;
}

// The groups' own pointers come first, since only they have types.
void Splitter::find_shared_entries(uint32_t first, uint32_t end) {
  const auto is_shared = [&](uint32_t block) {
    const uint32_t label = labels_[block];
    return label != kRemoved && label >= first_label_ + group_count_ && sharers_.contains(label - first_label_);
  };
  const auto add = [&](Entry entry) {
    const bool is_new = !is_open_[entry.block];
    if (is_new) part_of(entry.block).entries.push_back(entry);
    is_open_[entry.block] = true;
    return is_new;
  };
  std::map<std::pair<uint32_t, uint32_t>, std::vector<Entry>> nearest;  // By shared part's label, and group.
  for (uint32_t part = first; part < end; ++part) {
    for (const Entry entry : parts_[part].entries) {
      if (!is_shared(entry.block)) continue;
      add(entry);
      if (rule_ == Rule::share) nearest[{labels_[entry.block], part}].push_back(entry);
    }
  }
  for_each_block(claimed_, 0, [&](uint32_t block) {
    for (const HeapGraph::Pointer pointer : graph_.pointers_of(block)) {
      const Entry entry{pointer.target, 0, pointer.offset != 0 ? 1U : 0U};
      if (labels_[entry.block] == labels_[block] || !is_shared(entry.block)) continue;
      if (!add(entry) || !part_of(entry.block).is_mixed) continue;
      const uint32_t source = labels_[block] - first_label_;
      nearest[{labels_[entry.block], source < group_count_ ? source : sharers_[source].front()}].push_back(entry);
    }
  });
  close_claimed();
  for (auto& [key, entries] : nearest) {
    const Group& group = parts_[key.second];
    parts_[key.first - first_label_].nearest.push_back(
        {group.kind, group.name, group.type, group.rank, group.is_variable, std::move(entries)});
  }
}

void Splitter::name_shared(uint32_t part) {
  constexpr size_t kMostNamed = 3;
  if (parts_[part].blocks == 0) return;
  std::vector<uint32_t>& sharers = sharers_[part];
  std::ranges::sort(sharers);
  sharers.erase(std::unique(sharers.begin(), sharers.end()), sharers.end());
  // Each block of a crowd has three sharers or more, so only if there are just three does every block have them all.
  parts_[part].is_mixed = sharers.size() > kMostNamed;
  if (parts_[part].is_mixed) return;
  std::vector<std::string_view> names;
  names.reserve(sharers.size());
  for (const uint32_t sharer : sharers) names.push_back(parts_[sharer].name);
  std::ranges::sort(names);
  std::string text = "shared by ";
  for (size_t at = 0; at < names.size(); ++at)
    text += fmt::format("{}{}", at == 0 ? "" : at + 1 == names.size() ? " and " : ", ", names[at]);
  parts_[part].name = text;
}

}  // namespace tracelens::inspect
