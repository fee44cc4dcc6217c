// Adds the lost blocks up by site, and tells those that are lost directly from those that other lost blocks hold.
#pragma once

#include <functional>
#include <map>

#include "collector/inspect/leaks.h"
#include "collector/inspect/reachability.h"

namespace tracelens::inspect {

class LostBlocks {
 public:
  // Both outlive this, and the graph has been given the whole heap.
  LostBlocks(const Reachability& graph, const BlockList& blocks) : graph_(graph), blocks_(blocks) {}

  // In rising order.
  void add(uint32_t block, uint32_t site);

  // `meanwhile` is called often.
  Leaks describe(const std::function<void()>& meanwhile) const;

 private:
  const Reachability& graph_;
  const BlockList& blocks_;
  std::map<uint32_t, profile::Leak> by_site_;
  // The lost blocks, and their sites. Emptied if they outgrow the room.
  std::vector<uint32_t> numbers_;
  std::vector<uint32_t> sites_;
  uint64_t count_ = 0;
  uint64_t pointer_count_ = 0;
};

}  // namespace tracelens::inspect
