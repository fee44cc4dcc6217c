// Every stack of every process, as one tree.
#pragma once

#include <span>

#include "collector/books/flat_array.h"
#include "collector/books/id_index.h"
#include "collector/profile/profile.h"

namespace tracelens::books {

using profile::StackId;

// An instruction of a module, or of one process's generated code. naming/ hands these out, and gives them names.
enum class LocationId : uint32_t { none, cut, folded, first_real };

class StackTree {
 public:
  struct Node {
    StackId parent;
    LocationId location;
    // The number of the first site that any process had at this stack. Most stacks have no other.
    uint32_t first_site = IdIndex::kNone;
    // A hash of the locations from the root. It says where the index has a stack before any of its nodes is known.
    uint32_t path = 0;

    bool operator==(const Node& other) const { return parent == other.parent && location == other.location; }
  };

  StackTree() { nodes_.add({}); }

  // New stacks arrive as chains, so a node's first child is mostly the very next node, and needs no index entry.
  StackId child(StackId parent, LocationId location) {
    const uint32_t next = profile::index(parent) + 1;
    const Node wanted{parent, location, IdIndex::kNone, extend(nodes_[next - 1].path, location)};
    if (next == nodes_.size()) return StackId{nodes_.add(wanted)};
    if (nodes_[next] == wanted) return StackId{next};
    uint32_t id = branches_.find(wanted.path, [&](uint32_t other) { return nodes_[other] == wanted; });
    if (id == IdIndex::kNone) branches_.add(wanted.path, id = nodes_.add(wanted));
    return StackId{id};
  }

  // Descending waits for memory twice at each level. After this, it has waited twice in all.
  void prefetch_descent(StackId from, std::span<const LocationId> locations) const {
    // Below this, the upper levels stay in the cache, and the lookups that chains do not need cost more than is saved.
    constexpr uint32_t kLargeTree = 1 << 22;
    if (nodes_.size() < kLargeTree) return;
    const auto along = [&](auto visit) {
      for (uint32_t path = nodes_[profile::index(from)].path; const LocationId location : locations) {
        if (location != LocationId::none) visit(path = extend(path, location));
      }
    };
    along([&](uint32_t path) { branches_.prefetch(path); });
    along([&](uint32_t path) {
      const uint32_t id = branches_.find(path, [](uint32_t /*id*/) { return true; });
      if (id != IdIndex::kNone) prefetch(&nodes_[id]), prefetch(&nodes_[id + 2]);
    });
  }

  uint32_t& first_site(StackId stack) { return nodes_[profile::index(stack)].first_site; }

  const FlatArray<Node>& nodes() const { return nodes_; }
  size_t memory() const { return nodes_.size() * sizeof(Node) + branches_.memory(); }

 private:
  static uint32_t extend(uint32_t path, LocationId location) {
    return IdIndex::hash(uint64_t{path} << 32 | profile::index(location));
  }

  FlatArray<Node> nodes_;
  IdIndex branches_;
};

}  // namespace tracelens::books
