#include "collector/track/pools.h"

#include <cmath>

#include "collector/track/heap_tracker.h"

namespace tracelens::track {
namespace {

bool is_recorded(const Pools::Node& node) { return node.block.site != HeapTracker::kUnrecorded; }

template <class Visit>
void for_each_node(Pools::Nodes& nodes, const Visit& visit) {
  for (auto& [start, node] : nodes) {
    visit(node);
    if (node.inner) for_each_node(*node.inner, visit);
  }
}

}  // namespace

Pools::Nodes::iterator Pools::first_ending_after(Nodes& nodes, uint64_t address) {
  // Most pools hand their memory out in order.
  const bool is_last = nodes.empty() || nodes.rbegin()->first <= address;
  const auto next = is_last ? nodes.end() : nodes.upper_bound(address);
  return next != nodes.begin() && std::prev(next)->second.end() > address ? std::prev(next) : next;
}

// Adds the block from malloc that holds this address, if there is one and it is not in the tree yet.
void Pools::find_chunk(const Pool& pool, uint64_t address) {
  constexpr uint64_t kNearby = 256;
  // The search is slow, and would find nothing next to another block that is in no chunk.
  auto near = first_ending_after(outermost_, address - std::min(address, kNearby));
  // Unless that is left over from a chunk that was not sampled, and whose free was therefore not seen.
  const auto here = heap_.is_sampled() ? first_ending_after(outermost_, address) : outermost_.end();
  const bool is_left_over = here != outermost_.end() && here->first <= address && here->second.pool != nullptr;
  for (; !is_left_over && near != outermost_.end() && near->first <= address + kNearby; ++near) {
    const Node& node = near->second;
    if (node.pool == nullptr ? node.start <= address && address < node.end() : node.pool == &pool) return;
  }
  const std::optional<uint64_t> start = heap_.blocks().find_start(address);
  const std::optional<Block> chunk = start ? heap_.blocks().find(*start) : std::nullopt;
  if (!chunk || chunk->size == 0) return;
  erase(outermost_, *start, *start + chunk->size);
  outermost_[*start] = {*start, *chunk};
  ++node_count_;
}

// When sampling, a block stands for many like it, and lends the same share of each.
uint64_t Pools::counted_bytes(const Node& node) const {
  if (!is_recorded(node)) return 0;
  const uint64_t size = node.block.size;
  const uint64_t own = size - std::min(size, node.inner_bytes);
  const uint64_t whole = heap_.weigh(size).bytes;
  return whole == size
             ? own
             : std::llround(static_cast<double>(whole) * static_cast<double>(own) / static_cast<double>(size));
}

// When sampling, a chunk lends to all its blocks, sampled or not. An estimate of those could exceed the chunk.
int64_t Pools::borrowed_bytes(const Node& node) const {
  return is_recorded(node) || heap_.is_sampled() ? static_cast<int64_t>(node.block.size) : 0;
}

void Pools::lend(Node& node, int64_t bytes) {
  const uint64_t before = counted_bytes(node);
  node.inner_bytes += bytes;
  if (is_recorded(node)) heap_.change_live_bytes(node.block.site, static_cast<int64_t>(counted_bytes(node) - before));
}

Pools::Misuse Pools::allocate(uint64_t pool_address, uint64_t address, Block block, bool may_overhang) {
  constexpr uint64_t kAddressLimit = uint64_t{1} << 48;
  constexpr int kDeepest = 32;
  if (pool_address == 0) return Misuse::null_pool;
  if (address == 0) return Misuse::null_block;
  if (address >= kAddressLimit || block.size > kAddressLimit - address) return Misuse::impossible_block;
  Pool& pool = pools_.try_emplace(pool_address, Pool{pool_address}).first->second;
  find_chunk(pool, address);
  if (block.size == 0) {
    empty_places_.emplace(address, pool_address);
    heap_.count_pool_block(pool.empty_blocks.emplace(address, block)->second);
    return Misuse::none;
  }

  const uint64_t end = address + block.size;
  Node* parent = nullptr;
  for (int depth = 0; parent == nullptr || parent->inner; ++depth) {
    Nodes& nodes = siblings_of(parent);
    const auto found = first_ending_after(nodes, address);
    if (found == nodes.end() || found->first >= end) break;
    Node& node = found->second;
    const bool is_inside = node.start <= address && (end <= node.end() || (node.pool == nullptr && may_overhang));
    if (node.pool == nullptr && !is_inside) return Misuse::impossible_block;
    if (!is_inside || node.is_freed || node.pool == &pool || depth == kDeepest) break;
    parent = &node;
  }
  if (parent != nullptr && !parent->inner) parent->inner = std::make_unique<Nodes>();
  Nodes& nodes = siblings_of(parent);
  for (auto other = first_ending_after(nodes, address); other != nodes.end() && other->first < end; ++other) {
    if (other->second.pool == nullptr) return Misuse::impossible_block;
  }
  const bool overlaps = erase(nodes, address, end);

  Node& node = nodes.emplace_hint(nodes.end(), address, Node{address, block, false, &pool, parent, pool.first})->second;
  if (pool.first != nullptr) pool.first->previous = &node;
  pool.first = &node;
  ++pool.live_blocks;
  ++node_count_;
  if (parent != nullptr) lend(*parent, borrowed_bytes(node));
  heap_.count_pool_block(node.block);
  return overlaps && !heap_.is_sampled() ? Misuse::overlap : Misuse::none;
}

void Pools::settle_empty_blocks(uint64_t start, uint64_t end, const Pool* owner) {
  for (auto place = empty_places_.lower_bound({start, 0}); place != empty_places_.end() && place->first < end;) {
    Pool& pool = pools_.at(place->second);
    if (&pool == owner) {
      ++place;
      continue;
    }
    const auto [first, last] = pool.empty_blocks.equal_range(place->first);
    for (auto empty = first; empty != last; ++empty) heap_.settle_pool_block(empty->second);
    pool.empty_blocks.erase(first, last);
    place = empty_places_.erase(place);
  }
}

// Frees a live block of a pool, and all that is in it.
void Pools::settle(Node& node) {
  if (node.inner) erase(*node.inner, 0, UINT64_MAX);
  node.inner.reset();
  settle_empty_blocks(node.start, node.end(), node.pool);
  node.is_freed = true;
  --node.pool->live_blocks;
  heap_.settle_pool_block(node.block);
  if (node.parent != nullptr) lend(*node.parent, -borrowed_bytes(node));
}

Pools::Nodes::iterator Pools::erase(Nodes& nodes, Nodes::iterator position) {
  Node& node = position->second;
  if (node.pool == nullptr) {
    if (node.inner) erase(*node.inner, 0, UINT64_MAX);
    settle_empty_blocks(node.start, node.end());
  } else {
    if (!node.is_freed) settle(node);
    (node.previous != nullptr ? node.previous->next : node.pool->first) = node.next;
    if (node.next != nullptr) node.next->previous = node.previous;
  }
  --node_count_;
  return nodes.erase(position);
}

bool Pools::erase(Nodes& nodes, uint64_t start, uint64_t end) {
  bool has_met_live = false;
  for (auto next = first_ending_after(nodes, start); next != nodes.end() && next->first < end;) {
    has_met_live |= !next->second.is_freed;
    next = erase(nodes, next);
  }
  return has_met_live;
}

Pools::Misuse Pools::free(uint64_t pool_address, uint64_t address) {
  if (pool_address == 0) return Misuse::null_pool;
  if (address == 0) return Misuse::null_block;
  if (const auto pool = pools_.find(pool_address); pool != pools_.end()) {
    auto& empties = pool->second.empty_blocks;
    if (const auto empty = empties.find(address); empty != empties.end()) {
      heap_.settle_pool_block(empty->second);
      empties.erase(empty);
      if (!empties.contains(address)) empty_places_.erase({address, pool_address});
      return Misuse::none;
    }
  }
  Misuse misuse = Misuse::unknown_block;
  for (Nodes* nodes = &outermost_; nodes != nullptr;) {
    const auto found = first_ending_after(*nodes, address);
    if (found == nodes->end() || found->first > address) break;
    Node& node = found->second;
    if (node.start == address && node.pool != nullptr && !node.is_freed) {
      if (node.pool->address == pool_address) {
        settle(node);
        return Misuse::none;
      }
      misuse = Misuse::wrong_pool;
    }
    nodes = node.inner.get();
  }
  return misuse;
}

Pools::Misuse Pools::release(uint64_t pool_address) {
  if (pool_address == 0) return Misuse::null_pool;
  const auto found = pools_.find(pool_address);
  if (found == pools_.end()) return Misuse::none;
  Pool& pool = found->second;
  for (const auto& [address, block] : pool.empty_blocks) {
    heap_.settle_pool_block(block);
    empty_places_.erase({address, pool_address});
  }
  while (pool.first != nullptr) {
    Nodes& nodes = siblings_of(pool.first->parent);
    const uint64_t start = pool.first->start;
    erase(nodes, nodes.rbegin()->first == start ? std::prev(nodes.end()) : nodes.find(start));
  }
  pools_.erase(found);
  return Misuse::none;
}

void Pools::empty_chunk(uint64_t address) {
  const auto chunk = outermost_.find(address);
  if (chunk != outermost_.end() && chunk->second.pool == nullptr) erase(outermost_, chunk);
}

void Pools::empty_range(uint64_t start, uint64_t end) {
  settle_empty_blocks(start, end);
  for (auto next = first_ending_after(outermost_, start); next != outermost_.end() && next->first < end;) {
    next = next->second.pool != nullptr ? erase(outermost_, next) : std::next(next);
  }
}

bool Pools::ignore(uint64_t inside) {
  Node* innermost = nullptr;
  for (Nodes* nodes = &outermost_; nodes != nullptr; nodes = innermost->inner.get()) {
    const auto found = first_ending_after(*nodes, inside);
    if (found == nodes->end() || found->first > inside || found->second.is_freed) break;
    innermost = &found->second;
  }
  if (innermost == nullptr || innermost->pool == nullptr) return false;
  innermost->block.site |= HeapTracker::kRootBit;
  return true;
}

void Pools::renumber(const std::vector<uint32_t>& merged_into) {
  for_each_node(outermost_,
                [&](Node& node) { node.block.site = HeapTracker::renumbered(node.block.site, merged_into); });
  for (auto& [address, pool] : pools_) {
    for (auto& [start, block] : pool.empty_blocks) block.site = HeapTracker::renumbered(block.site, merged_into);
  }
}

size_t Pools::memory() const {
  constexpr size_t kLinksAndHeader = 56;
  return node_count_ * (sizeof(Node) + kLinksAndHeader) + pools_.size() * (sizeof(Pool) + kLinksAndHeader);
}

}  // namespace tracelens::track
