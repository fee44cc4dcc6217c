// Every stack of every process, as one tree.
#pragma once

#include <array>
#include <span>

#include "collector/profile/profile.h"
#include "collector/symbols/location_id.h"
#include "collector/track/flat_array.h"
#include "collector/track/id_index.h"

namespace tracelens::track {

using profile::StackId;
using symbols::LocationId;

class StackTree {
 public:
  struct Node {
    StackId parent;
    LocationId location;
    // The number of the first site that any process had at this stack. Most stacks have no other.
    uint32_t first_site = IdIndex::kNone;
    // A hash of the locations from the root. It says where the index has a stack before any of its nodes is known.
    uint32_t path : 31 = 0;
    bool has_branch : 1 = false;  // A child that is not the next node.

    bool operator==(const Node& other) const { return parent == other.parent && location == other.location; }
  };

  StackTree() { nodes_.add({}); }

  // New stacks arrive as chains, so a node's first child is mostly the very next node, and needs no index entry.
  StackId child(StackId parent, LocationId location) {
    const uint32_t next = profile::index(parent) + 1;
    const Node wanted{parent, location, IdIndex::kNone, extend(nodes_[next - 1].path, location)};
    if (next == nodes_.size()) return StackId{nodes_.add(wanted)};
    if (nodes_[next] == wanted) return StackId{next};
    if (nodes_[next - 1].has_branch) {
      const uint32_t id = branches_.find(hash_of(wanted.path), [&](uint32_t other) { return nodes_[other] == wanted; });
      if (id != IdIndex::kNone) return StackId{id};
      for (const uint32_t recent : recent_branches_) {
        if (nodes_[recent] == wanted) return StackId{recent};
      }
    }
    nodes_[next - 1].has_branch = true;
    return add_branch(wanted);
  }

  // Descending waits for memory twice at each level. After this, it has waited twice in all.
  void prefetch_descent(StackId from, std::span<const LocationId> locations) const {
    // Below this, the upper levels stay in the cache, and the lookups that chains do not need cost more than is saved.
    constexpr uint32_t kLargeTree = 1 << 22;
    if (nodes_.size() < kLargeTree || is_certainly_new(from, locations.front())) return;
    const auto along = [&](auto visit) {
      for (uint32_t path = nodes_[profile::index(from)].path; const LocationId location : locations) {
        if (location != LocationId::none) visit(hash_of(path = extend(path, location)));
      }
    };
    along([&](uint32_t hash) { branches_.prefetch(hash); });
    along([&](uint32_t hash) {
      const uint32_t id = branches_.find(hash, [](uint32_t /*id*/) { return true; });
      if (id != IdIndex::kNone) prefetch(&nodes_[id]), prefetch(&nodes_[id + 2]);
    });
  }

  uint32_t& first_site(StackId stack) { return nodes_[profile::index(stack)].first_site; }

  const FlatArray<Node>& nodes() const { return nodes_; }
  size_t memory() const { return nodes_.size() * sizeof(Node) + branches_.memory(); }

 private:
  static uint32_t extend(uint32_t path, LocationId location) {
    return IdIndex::hash(uint64_t{path} << 32 | profile::index(location)) >> 1;
  }
  static uint32_t hash_of(uint32_t path) { return path << 1; }

  bool is_certainly_new(StackId parent, LocationId location) const {
    const uint32_t next = profile::index(parent) + 1;
    return !nodes_[next - 1].has_branch && (next == nodes_.size() || nodes_[next] != Node{parent, location});
  }

  // It enters the index a few branches later, when its slot has come from memory.
  StackId add_branch(const Node& node) {
    branches_.prefetch(hash_of(node.path));
    const uint32_t id = nodes_.add(node);
    const uint32_t oldest = std::exchange(recent_branches_[branch_count_++ % recent_branches_.size()], id);
    if (oldest != 0) branches_.add(hash_of(nodes_[oldest].path), oldest);
    return StackId{id};
  }

  FlatArray<Node> nodes_;
  IdIndex branches_;
  std::array<uint32_t, 4> recent_branches_{};
  uint32_t branch_count_ = 0;
};

}  // namespace tracelens::track
