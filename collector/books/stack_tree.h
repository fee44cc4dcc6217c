// Every stack of every process, as one tree.
#pragma once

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

    bool operator==(const Node& other) const { return parent == other.parent && location == other.location; }
  };

  StackTree() { nodes_.add({}); }

  // New stacks arrive as chains, so a node's first child is mostly the very next node, and needs no index entry.
  StackId child(StackId parent, LocationId location) {
    const Node wanted{parent, location};
    const uint32_t next = profile::index(parent) + 1;
    if (next == nodes_.size()) return StackId{nodes_.add(wanted)};
    if (nodes_[next] == wanted) return StackId{next};
    const uint32_t hash = IdIndex::hash(uint64_t{next} << 32 | profile::index(location));
    uint32_t id = branches_.find(hash, [&](uint32_t other) { return nodes_[other] == wanted; });
    if (id == IdIndex::kNone) branches_.add(hash, id = nodes_.add(wanted));
    return StackId{id};
  }

  uint32_t& first_site(StackId stack) { return nodes_[profile::index(stack)].first_site; }

  const FlatArray<Node>& nodes() const { return nodes_; }
  size_t memory() const { return nodes_.size() * sizeof(Node) + branches_.memory(); }

 private:
  FlatArray<Node> nodes_;
  IdIndex branches_;
};

}  // namespace tracelens::books
