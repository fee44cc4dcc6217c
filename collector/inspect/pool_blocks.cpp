#include "collector/inspect/pool_blocks.h"

namespace tracelens::inspect {
namespace {

using track::HeapTracker;
using PoolNode = track::Pools::Node;
using PoolNodes = track::Pools::Nodes;

bool is_root_site(uint32_t site) { return (site & HeapTracker::kRootBit) != 0; }

// Goes through the blocks from malloc and the outermost nodes of the pools together, in order of address.
class PoolMerger {
 public:
  PoolMerger(const Layout& layout, Memory& memory, const decode::ProcessState& state)
      : blocks_(layout.blocks),
        readable_(layout.data),
        memory_(memory),
        state_(state),
        nodes_(state.heap.pools()->outermost()),
        next_(nodes_.begin()) {}

  BlockList merge(const SpanSet& lasting_memory) {
    for (uint32_t number = 0; number < blocks_.size(); ++number) {
      add_nodes_before(blocks_[number].start);
      add_block(blocks_[number], blocks_.is_root(number));
    }
    add_nodes_before(UINT64_MAX);
    chunks_.freed_elsewhere = chunks_.freed_elsewhere & lasting_memory;
    chunks_.sites.insert(chunks_.sites.end(), chunk_sites_.begin(), chunk_sites_.end());
    merged_.chunks = std::move(chunks_);
    return std::move(merged_);
  }

 private:
  // What overlaps a block from malloc in part is left out: the program has described it wrongly.
  void add_nodes_before(uint64_t limit) {
    for (; next_ != nodes_.end() && next_->first < limit; ++next_) {
      const PoolNode& node = next_->second;
      if (node.pool == nullptr || node.start < end_ || node.end() > limit) continue;
      if (!node.is_freed) {
        add_node(node, Chunk::kNone);
      } else if (node.pool->live_blocks != 0) {
        // A pool with no block left may be gone, and its memory be in other use.
        chunks_.freed_elsewhere.append({node.start, node.end()});
      }
    }
  }

  void add_block(Span block, bool is_root) {
    const std::optional<track::Block> known = state_.heap.blocks().find(block.start);
    const uint32_t site = known ? known->site | (is_root ? HeapTracker::kRootBit : 0) : HeapTracker::kUnrecorded;
    const auto first = next_;
    while (next_ != nodes_.end() && next_->first < block.end) ++next_;
    if (first == next_) return add_leaf(block, site);
    const PoolNode& node = first->second;
    if (node.pool != nullptr) {
      // A chunk that a forked child has inherited is not in the tree.
      add_chunk(block, site, Chunk::kNone, first, next_);
    } else if (node.inner && !node.inner->empty()) {
      add_chunk(block, site, Chunk::kNone, node.inner->begin(), node.inner->end());
    } else {
      add_leaf(block, site);
    }
  }

  void add_leaf(Span span, uint32_t site) {
    // The block before may have overhung its chunk.
    if (span.start < end_) throw Undetermined{"a pool's block overlaps a block from malloc"};
    merged_.add(span, is_root_site(site));
    chunks_.sites.push_back(site);
    end_ = span.end;
  }

  void add_node(const PoolNode& node, uint32_t parent) {
    const Span span{node.start, node.end()};
    if (!node.inner || node.inner->empty()) return add_leaf(span, node.block.site);
    add_chunk(span, node.block.site, parent, node.inner->begin(), node.inner->end());
  }

  void add_chunk(Span span, uint32_t site, uint32_t parent, PoolNodes::const_iterator first,
                 PoolNodes::const_iterator last) {
    const auto number = static_cast<uint32_t>(chunks_.all.size());
    chunks_.all.emplace_back();
    chunk_sites_.push_back(site);
    Chunk chunk{span, parent, span.bytes(), is_root_site(site)};
    if (first->first == span.start && first->second.pool != nullptr)
      chunk.pools_word = find_word_in(*first->second.pool, span.start);
    uint64_t gap_start = span.start;
    for (; first != last; ++first) {
      const PoolNode& node = first->second;
      chunk.own.append({gap_start, std::min(node.start, span.end)});
      gap_start = node.end();
      if (node.is_freed) {
        chunk.freed.append({node.start, node.end()});
        continue;
      }
      if (node.block.site != HeapTracker::kUnrecorded) chunk.bytes -= std::min(chunk.bytes, node.block.size);
      add_node(node, number);
    }
    chunk.own.append({gap_start, span.end});
    chunk.span.end = std::max(span.end, gap_start);
    end_ = std::max(end_, chunk.span.end);
    chunks_.all[number] = std::move(chunk);
  }

  uint64_t find_word_in(const track::Pools::Pool& pool, uint64_t wanted) {
    constexpr size_t kWordsOfPool = 8;
    // Any number can stand for a pool, and reading a device's memory can have effects.
    if (!readable_.contains(pool.address)) return 0;
    const Span start = *readable_.within({pool.address, pool.address + kWordsOfPool * kWord}).begin();
    const std::vector<uint64_t> words = memory_.words(start.start, start.bytes() / kWord);
    const auto found = std::ranges::find(words, wanted);
    return found != words.end() ? pool.address + (found - words.begin()) * kWord : 0;
  }

  const BlockList& blocks_;
  const SpanSet& readable_;
  Memory& memory_;
  const decode::ProcessState& state_;
  const PoolNodes& nodes_;
  PoolNodes::const_iterator next_;
  uint64_t end_ = 0;  // Of all that has been added.
  BlockList merged_;
  Chunks chunks_;
  std::vector<uint32_t> chunk_sites_;
};

}  // namespace

void add_pool_blocks(Layout& layout, Memory& memory, const decode::ProcessState& state) {
  if (state.heap.pools() == nullptr || state.heap.pools()->outermost().empty() || layout.blocks.has_overlap()) return;
  // As against a stack, whose memory is used again without a word.
  std::vector<Span> modules;
  for (const symbols::AddressSpace::Module& module : state.space.modules())
    modules.push_back({module.start, module.end});
  layout.blocks = PoolMerger(layout, memory, state).merge(layout.mapped | SpanSet(std::move(modules)));
}

}  // namespace tracelens::inspect
