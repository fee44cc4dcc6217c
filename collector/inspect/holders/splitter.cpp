#include "collector/inspect/holders/splitter.h"

#include <fmt/format.h>

#include "collector/profile/holder_kinds.h"

namespace tracelens::inspect {

std::vector<Part> Splitter::split(uint32_t label, std::vector<Group> groups) {
  std::ranges::stable_sort(groups, {}, &Group::rank);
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
  is_by_nearest_ = true;
  std::vector<Part> parts = split(part.label, std::move(groups));
  is_by_nearest_ = false;
  return parts;
}

void Splitter::split_rank(uint32_t first, uint32_t end) {
  const uint32_t first_shared = parts_.size();
  for (const bool with_interior : {false, true}) {
    for (uint32_t part = first; part < end; ++part) {
      // offer() may add a part, and so move this one.
      for (size_t at = 0; at < parts_[part].entries.size(); ++at) {
        const Entry entry = parts_[part].entries[at];
        if ((entry.is_interior != 0) == with_interior) offer(entry.block, first_label_ + part);
      }
    }
    if (is_by_nearest_ && !with_interior) {
      for (const uint32_t block : claimed_) is_open_[block] = false;
    }
    for (const uint32_t block : std::exchange(with_interior_pointers_, {})) {
      for (const HeapGraph::Pointer pointer : graph_.pointers_of(block)) offer(pointer.target, labels_[block]);
    }
    flood(with_interior);
    for (const uint32_t block : claimed_) is_open_[block] = false;
  }
  for (const uint32_t block : claimed_) {
    part_of(block).bytes += graph_.bytes_of(block);
    part_of(block).blocks += graph_.sites[block] != HeapGraph::kUnrecorded ? 1 : 0;
  }
  if (parts_.size() > first_shared) find_shared_entries(first, end);
  for (uint32_t part = first_shared; part < parts_.size(); ++part) name_shared(part);
  claimed_ = {};
  followed_ = 0;
  crowd_ = kNoPart;
  joins_.clear();
  sharers_.clear();
}

inline void Splitter::offer(uint32_t block, uint32_t label) {
  const uint32_t present = labels_[block];
  if (present == source_label_) {
    labels_[block] = label;
    is_open_[block] = true;
    claimed_.add(block);
  } else if (present != label && is_open_[block]) {
    labels_[block] = first_label_ + join(present - first_label_, label - first_label_);
    if (labels_[block] != present) changed_.push_back(block);
  }
}

// A label changes at most twice, to that of a pair and then to the crowd's, so this takes linear time.
void Splitter::flood(bool with_interior) {
  constexpr uint32_t kAhead = 8;
  const auto follow = [&](uint32_t block) {
    bool has_put_off = false;
    for (const HeapGraph::Pointer pointer : graph_.pointers_of(block)) {
      if (with_interior || pointer.offset == 0) {
        offer(pointer.target, labels_[block]);
      } else {
        has_put_off |= has(source_label_, pointer.target);
      }
    }
    return has_put_off;
  };
  for (; followed_ < claimed_.size(); ++followed_) {
    if (followed_ + 2 * kAhead < claimed_.size()) {
      track::prefetch(&graph_.first_pointer[claimed_[followed_ + 2 * kAhead]]);
      track::prefetch(graph_.pointers_of(claimed_[followed_ + kAhead]).data());
    }
    if (follow(claimed_[followed_])) with_interior_pointers_.push_back(claimed_[followed_]);
  }
  // Every block is claimed by now.
  while (!changed_.empty()) {
    for (const uint32_t block : std::exchange(changed_, {})) follow(block);
  }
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
    if (!is_open_[entry.block]) part_of(entry.block).entries.push_back(entry);
    is_open_[entry.block] = true;
  };
  for (uint32_t part = first; part < end; ++part) {
    const Group& group = parts_[part];
    std::map<uint32_t, std::vector<Entry>> by_label;
    for (const Entry entry : group.entries) {
      if (!is_shared(entry.block)) continue;
      add(entry);
      if (!is_by_nearest_) by_label[labels_[entry.block]].push_back(entry);
    }
    for (auto& [label, entries] : by_label) {
      parts_[label - first_label_].nearest.push_back(
          {group.kind, group.name, group.type, group.rank, group.is_variable, std::move(entries)});
    }
  }
  for (const uint32_t block : claimed_) {
    for (const HeapGraph::Pointer pointer : graph_.pointers_of(block)) {
      if (labels_[pointer.target] != labels_[block] && is_shared(pointer.target)) add({pointer.target, 0, 0});
    }
  }
  for (const uint32_t block : claimed_) is_open_[block] = false;
}

void Splitter::name_shared(uint32_t part) {
  constexpr size_t kMostNamed = 3;
  if (parts_[part].blocks == 0) return;
  std::vector<uint32_t>& sharers = sharers_[part];
  std::ranges::sort(sharers);
  sharers.erase(std::unique(sharers.begin(), sharers.end()), sharers.end());
  std::vector<std::string_view> names;
  names.reserve(sharers.size());
  for (const uint32_t sharer : sharers) names.push_back(parts_[sharer].name);
  std::ranges::sort(names);
  std::string text = "shared by ";
  for (size_t at = 0; at < std::min(names.size(), kMostNamed); ++at)
    text += fmt::format("{}{}", at == 0 ? "" : at + 1 == names.size() ? " and " : ", ", names[at]);
  parts_[part].name = names.size() > kMostNamed ? text + " and others" : text;
}

}  // namespace tracelens::inspect
