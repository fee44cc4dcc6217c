#include "collector/inspect/leak_scan.h"

#include "collector/inspect/dead_stacks.h"
#include "collector/inspect/reachability.h"
#include "interpose/protocol/jit_folder.h"

namespace tracelens::inspect {
namespace {

using Words = std::span<const uint64_t>;

class Scan {
 public:
  Scan(Memory& memory, const Layout& layout, uint64_t most_pointers)
      : memory_(memory),
        layout_(layout),
        graph_(layout.blocks, most_pointers),
        written_((layout.pages.anonymous | layout.pages.swapped | (layout.pages.shared & layout.shared)) &
                 layout.data) {}

  // Whether a parent's blocks are leaked is for its own scan to say.
  void add_inherited_blocks() {
    for (uint32_t number = 0; number < layout_.blocks.size(); ++number) {
      if (layout_.blocks.is_unrecorded(number)) graph_.add_root(layout_.blocks.start(number));
    }
  }

  void add_registers(const protocol::StoppedThread& thread) {
    for (const uint64_t word : registers_of(thread)) graph_.add_root(word);
  }

  // During a realloc, a block's contents may be at its old address or at a new one that only the thread knows.
  void add_blocks_in_motion(const std::vector<protocol::StoppedThread>& threads,
                            const std::deque<decode::RingStream>& streams) {
    constexpr uint64_t kHeaderBytes = 16;
    constexpr size_t kInnermostWords = 256;
    std::vector<Span> places;
    uint64_t longest = 0;
    for (const decode::RingStream& stream : streams) {
      for (const auto& [address, block] : stream.released()) {
        knows_every_block_ &= block.has_value();
        if (block) places.push_back({address, address + block->size}), longest = std::max(longest, block->size);
      }
    }
    if (places.empty()) return;
    for (const protocol::StoppedThread& thread : threads) {
      std::vector<uint64_t> words = registers_of(thread);
      const std::vector<uint64_t> frames = memory_.words(thread.stack_pointer, kInnermostWords);
      words.insert(words.end(), frames.begin(), frames.end());
      for (const uint64_t word : words) {
        if (graph_.index().find(word) == BlockIndex::kNone) places.push_back({word, word + kHeaderBytes + longest});
      }
    }
    add_roots(layout_.blocks.cut_from(SpanSet(std::move(places)) & layout_.allocator));
  }

  void add_memory_outside_heap(const SpanSet& dead_stacks) {
    SpanSet roots = written_ - dead_stacks - layout_.glibc_data;
    if (knows_every_block_) roots = roots - layout_.allocator;
    // What lies between neighbours is not worth a read of its own.
    constexpr uint64_t kNoRoomForBlock = 15;
    add_roots(layout_.blocks.cut_from(roots, kNoRoomForBlock));
    memory_.for_each(written_ & layout_.glibc_data, [&](uint64_t /*address*/, Words words) {
      for (const uint64_t word : words) {
        if (!is_next_chunk(word)) graph_.add_root(word);
      }
      return true;
    });
  }

  void add_heap() {
    constexpr uint64_t kWorthSkipping = 8192;
    if (graph_.has_reached_all()) return;
    memory_.for_each(written_ & layout_.blocks.cover(kWorthSkipping), [&](uint64_t address, Words words) {
      graph_.add_heap(address, words);
      return !graph_.has_reached_all();
    });
  }

  void add_words_in_kernel() {
    if (graph_.has_reached_all()) return;
    for (const uint64_t word : memory_.words_in_kernel()) graph_.add_root(word);
  }

  std::vector<profile::Leak> leaks(const track::BlockTable& table) const {
    std::map<uint32_t, profile::Leak> by_site;
    for (uint32_t number = 0; !graph_.has_reached_all() && number < layout_.blocks.size(); ++number) {
      if (graph_.is_reached(number)) continue;
      const std::optional<track::Block> block = table.find(layout_.blocks.start(number));
      if (!block || (!by_site.contains(block->site) && is_copy_of_our_setting(layout_.blocks[number]))) continue;
      profile::Leak& leak = by_site.try_emplace(block->site, profile::Leak{block->site}).first->second;
      ++leak.blocks;
      leak.bytes += block->size;
    }
    std::vector<profile::Leak> leaks;
    leaks.reserve(by_site.size());
    for (const auto& [site, leak] : by_site) leaks.push_back(leak);
    return leaks;
  }

 private:
  // .NET copies the name of the perf map's folder and drops the copy. Untraced, there would be none to drop.
  bool is_copy_of_our_setting(Span block) const {
    std::array<char, 64> text{};
    if (block.bytes() > text.size()) return false;
    memory_.read(block.start, text.data(), block.bytes());
    return protocol::is_jit_folder({text.data(), block.bytes()});
  }

  std::vector<uint64_t> registers_of(const protocol::StoppedThread& thread) {
    constexpr uint64_t kMostBytes = 65536;
    std::vector<uint64_t> words{thread.signal_stack};
    for (const auto& [address, bytes] :
         {std::pair(thread.registers, thread.register_bytes), {thread.vectors, thread.vector_bytes}}) {
      if (bytes == 0) continue;
      const std::vector<uint64_t> more = memory_.words(address, std::min(bytes, kMostBytes) / sizeof address);
      words.insert(words.end(), more.begin(), more.end());
    }
    return words;
  }

  void add_roots(const SpanSet& spans) {
    if (graph_.has_reached_all()) return;
    memory_.for_each(spans & written_, [&](uint64_t /*address*/, Words words) {
      for (const uint64_t word : words) graph_.add_root(word);
      return !graph_.has_reached_all();
    });
  }

  // glibc knows a free chunk by the address of its header, whose first word it lends to the block before.
  bool is_next_chunk(uint64_t word) const {
    const uint32_t number = graph_.index().find(word);
    if (number == BlockIndex::kNone || word % 16 != 0) return false;
    const Span block = layout_.blocks[number];
    return word != block.start && block.end - word <= sizeof word;
  }

  Memory& memory_;
  const Layout& layout_;
  Reachability graph_;
  SpanSet written_;
  bool knows_every_block_ = layout_.knows_every_block;  // Or else any part of the heap may be one.
};

}  // namespace

std::vector<profile::Leak> find_leaks(const Subject& subject, Memory& memory, const Layout& layout,
                                      const std::vector<protocol::StoppedThread>& threads, uint64_t most_pointers) {
  if (layout.blocks.has_overlap()) throw Undetermined{"some blocks were freed by a function that is not traced"};
  Scan scan(memory, layout, most_pointers);
  scan.add_inherited_blocks();
  for (const protocol::StoppedThread& thread : threads) scan.add_registers(thread);
  scan.add_blocks_in_motion(threads, subject.streams);
  scan.add_memory_outside_heap(find_dead_stacks(memory, layout, threads, subject.header.stop.fiber_end));
  scan.add_heap();
  scan.add_words_in_kernel();
  return scan.leaks(subject.state.heap.blocks());
}

}  // namespace tracelens::inspect
