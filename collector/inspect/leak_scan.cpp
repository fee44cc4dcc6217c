#include "collector/inspect/leak_scan.h"

#include "collector/inspect/dead_stacks.h"
#include "collector/inspect/dotnet_scan.h"
#include "collector/inspect/lost_blocks.h"
#include "collector/inspect/python_scan.h"
#include "collector/inspect/round_addresses.h"

namespace tracelens::inspect {
namespace {

using Words = std::span<const uint64_t>;

class Scan {
 public:
  Scan(Memory& memory, const Layout& layout, const decode::ProcessState& state, uint64_t most_pointers, HeapGraph* log)
      : memory_(memory),
        layout_(layout),
        state_(state),
        written_((layout.pages.anonymous | layout.pages.swapped | (layout.pages.shared & layout.shared)) & layout.data),
        slack_(!state.advice.slack_is_used             ? Slack::unused
               : !state.advice.patched_modules.empty() ? Slack::mixed
               : layout.allocator_is_glibcs            ? Slack::glibc
                                                       : Slack::size_classes),
        python_(memory, layout, written_, state.advice.python),
        graph_(layout.blocks, {most_pointers, written_.bytes() / kWord, slack_, log, python_.header_bytes(),
                               test_for_elements(), python_.test_for_numbers(), test_for_round_addresses()}),
        log_(log) {}

  // Those that the program has excused, and those whose allocation was not recorded, which nothing is known of.
  void add_root_blocks() {
    for (uint32_t number = 0; number < layout_.blocks.size(); ++number) {
      if (layout_.blocks.is_root(number)) graph_.reach(number);
    }
    for (uint32_t number = layout_.blocks.size(); const Chunk& chunk : layout_.blocks.chunks.all) {
      if (chunk.is_root) graph_.reach(number);
      ++number;
    }
  }

  void add_root_regions() {
    std::vector<Span> regions;
    for (const auto& [start, bytes] : state_.advice.root_regions) regions.push_back({start, start + bytes});
    add_roots(SpanSet(std::move(regions)));
  }

  void add_registers(const std::vector<Thread>& threads) {
    for (size_t number = 0; number < threads.size(); ++number) {
      graph_.add_roots(threads[number].registers);
      if (log_ != nullptr) graph_.add_roots(threads[number].frame_registers, HeapGraph::register_address(number, 0));
    }
  }

  // glibc keeps an ended thread's table of thread-local storage, and the blocks in it, to free them later. They are
  // not leaked, but no thread can read what they hold.
  void add_storage_of_ended_threads(const std::vector<uint64_t>& tables) {
    std::vector<Span> unreadable;
    for (const uint64_t address : tables) {
      const uint32_t table = graph_.index().find(address);
      if (table == BlockIndex::kNone) continue;
      graph_.reach(table);
      const Span span = layout_.blocks[table];
      for (const uint64_t word : memory_.words(span.start, span.bytes() / kWord)) {
        const uint32_t storage = graph_.index().find(word);
        if (storage != BlockIndex::kNone && storage != table) unreadable.push_back(layout_.blocks[storage]);
      }
    }
    leave_out(SpanSet(std::move(unreadable)));
  }

  // What lies there is not read, whether it is in a block or not.
  void leave_out(const SpanSet& dead) {
    if (!dead.empty()) written_ = written_ - dead;
  }

  // What is left of the chunks of pools, after the heap.
  void add_chunks() {
    const Chunks& chunks = layout_.blocks.chunks;
    for (uint32_t number = layout_.blocks.size(); const Chunk& chunk : chunks.all) add_chunk(number++, chunk);
    if (!chunks.all.empty()) add_chunk(Reachability::kRoot, {.freed = chunks.freed_elsewhere});
  }

  // During a realloc, a block's contents may be at its old address or at a new one that only the thread knows.
  void add_blocks_in_motion(const std::vector<Thread>& threads, const std::deque<decode::RingStream>& streams) {
    constexpr uint64_t kHeaderBytes = 16;
    constexpr size_t kInnermostWords = 256;
    std::vector<Span> places;
    uint64_t longest = 0;
    for (const decode::RingStream& stream : streams) {
      for (const auto& [address, block] : stream.released()) {
        knows_every_block_ &= block.has_value();
        if (!block) continue;
        places.push_back({address, address + block->size});
        longest = std::max(longest, block->size);
      }
    }
    if (places.empty()) return;
    for (const Thread& thread : threads) {
      std::vector<uint64_t> words = thread.registers;
      const std::vector<uint64_t> frames = memory_.words(thread.stack_pointer, kInnermostWords);
      words.insert(words.end(), frames.begin(), frames.end());
      for (const uint64_t word : words) {
        if (graph_.index().find(word) == BlockIndex::kNone) places.push_back({word, word + kHeaderBytes + longest});
      }
    }
    add_roots(layout_.blocks.cut_from(SpanSet(std::move(places)) & layout_.allocator));
  }

  void add_memory_outside_heap(const SpanSet& dead_stacks) {
    SpanSet roots = written_ - dead_stacks - layout_.glibc_data - layout_.blocks.chunks.memory();
    if (knows_every_block_) roots = roots - layout_.allocator;
    // What lies between neighbours is not worth a read of its own.
    constexpr uint64_t kNoRoomForBlock = 15;
    add_roots(layout_.blocks.cut_from(roots, kNoRoomForBlock));
    memory_.for_each(written_ & layout_.glibc_data, [&](uint64_t address, Words words) {
      for (size_t at = 0; at < words.size(); ++at) {
        const uint32_t block = graph_.index().find(words[at]);
        if (block != BlockIndex::kNone && !is_next_chunk(layout_.blocks[block], words[at]))
          graph_.add_roots(words.subspan(at, 1), address + at * kWord);
      }
      return true;
    });
  }

  void add_heap() {
    constexpr uint64_t kWorthSkipping = 8192;
    if (!graph_.needs_more()) return;
    memory_.for_each(written_ & cover_with_slack(layout_.blocks, slack_, kWorthSkipping),
                     [&](uint64_t address, Words words) {
                       graph_.add_heap(address, words);
                       return graph_.needs_more();
                     });
  }

  void end_heap() { graph_.end_heap(); }

  void add_words_in_kernel() {
    if (graph_.has_reached_all()) return;
    graph_.add_roots(memory_.words_in_kernel());
  }

  // `new T[0]` returns the address after the array's count, which is all that its block holds.
  void add_empty_arrays() {
    follow(graph_.pointers_to_ends(), [this](uint32_t target) { return is_empty_array(target); });
    if (!blocks_may_touch()) return;
    // Where blocks have no headers, that address may be the start of the next block, and have been taken for it.
    for (uint32_t next = layout_.blocks.size(); next-- > 1 && !graph_.has_reached_all();) {
      const Span block = layout_.blocks[next - 1];
      if (graph_.is_reached(next - 1) || !graph_.is_reached(next) || block.end != layout_.blocks.start(next)) continue;
      if (may_be_array_count(block.bytes()) && function_of(block) == protocol::Function::operator_new &&
          std::ranges::count(memory_.words(block.start, block.bytes() / kWord), 0) * kWord == block.bytes()) {
        graph_.reach(next - 1);
      }
    }
  }

  void add_python_garbage() { python_.reach_what_is_not_lost(graph_); }

  // After all other roots. Returns the blocks that are lost, but not by the program.
  SpanSet add_dotnet(const DotnetScan& dotnet) {
    graph_.add_roots(dotnet.unaligned_pointers(dotnet.live_objects(), is_lost()));
    return dotnet.lost_for_tracing(is_lost());
  }

  // This and the next return the bytes that only those hold.
  uint64_t add_vector_ends() {
    if (graph_.vector_ends().empty()) return 0;
    return bytes_reached_by({}, [&] { follow(graph_.vector_ends(), [](uint32_t /*target*/) { return true; }); });
  }

  uint64_t add_doubtful_gaps(const DotnetScan& dotnet, const SpanSet& excused) {
    const SpanSet gaps = dotnet.doubtful_gaps() & (layout_.pages.anonymous | layout_.pages.swapped);
    if (gaps.empty()) return 0;
    return bytes_reached_by(excused, [&] {
      written_ = written_ | gaps;
      add_roots(gaps);
      graph_.add_roots(dotnet.unaligned_pointers(gaps, is_lost()));
    });
  }

  Leaks leaks(const SpanSet& excused) {
    LostBlocks lost(graph_, layout_.blocks);
    if (log_ != nullptr) log_->is_lost.resize(layout_.blocks.size_with_chunks());
    for (uint32_t number = 0; !graph_.has_reached_all() && number < layout_.blocks.size_with_chunks(); ++number) {
      if (graph_.is_reached(number)) continue;
      const std::optional<uint32_t> site = site_of(number);
      if (!site || excused.contains(layout_.blocks.span_of(number).start)) continue;
      lost.add(number, *site);
      if (log_ != nullptr) log_->is_lost[number] = true;
    }
    return lost.describe([this] { memory_.let_others_work(); });
  }

 private:
  bool blocks_may_touch() const { return !layout_.allocator_is_glibcs || !state_.advice.patched_modules.empty(); }

  std::function<bool(uint32_t)> test_for_elements() const {
    if (!blocks_may_touch()) return nullptr;
    return [this](uint32_t number) { return function_of(layout_.blocks[number]) == protocol::Function::operator_new; };
  }

  std::function<bool(Span, Words)> test_for_round_addresses() {
    return [this](Span block, Words words) { return is_round_by_chance(block, words, memory_, layout_); };
  }

  template <class Test>
  void follow(const std::vector<Reachability::Edge>& edges, Test is_wanted) {
    for (bool has_grown = true; has_grown && !graph_.has_reached_all();) {
      has_grown = false;
      for (const auto& [source, target] : edges) {
        const bool is_held = source == Reachability::kRoot || graph_.is_reached(source);
        if (!is_held || graph_.is_reached(target) || !is_wanted(target)) continue;
        graph_.reach(target);
        has_grown = true;
      }
    }
  }

  DotnetScan::IsLost is_lost() const {
    return [this](uint32_t number) { return !graph_.is_reached(number); };
  }

  uint64_t bytes_reached_by(const SpanSet& excused, const std::function<void()>& add) {
    const auto lost_bytes = [&] {
      uint64_t bytes = 0;
      for (uint32_t number = 0; !graph_.has_reached_all() && number < layout_.blocks.size(); ++number) {
        if (!graph_.is_reached(number) && !excused.contains(layout_.blocks.start(number)))
          bytes += layout_.blocks[number].bytes();
      }
      return bytes;
    };
    const uint64_t before = lost_bytes();
    if (before != 0) add();
    return before - lost_bytes();
  }

  // None if the block has been freed or excused since the list was made.
  std::optional<uint32_t> site_of(Span block) const {
    const std::optional<track::Block> found = state_.heap.blocks().find(block.start);
    return found && (found->site & track::HeapTracker::kRootBit) == 0 ? std::optional(found->site) : std::nullopt;
  }

  std::optional<uint32_t> site_of(uint32_t number) const {
    const std::vector<uint32_t>& sites = layout_.blocks.chunks.sites;
    return sites.empty() ? site_of(layout_.blocks[number]) : sites[number];
  }

  std::optional<protocol::Function> function_of(Span block) const {
    const std::optional<uint32_t> site = site_of(block);
    return site ? std::optional(state_.heap.function_of(*site)) : std::nullopt;
  }

  // The count is padded to the elements' alignment, which takes an aligned allocation if that is more than malloc's.
  bool is_empty_array(uint32_t number) const {
    using protocol::Function;
    constexpr uint64_t kMallocAlignment = 16;
    const Span block = layout_.blocks[number];
    const std::optional<Function> function = function_of(block);
    const bool is_from_new = function == Function::operator_new ||
                             (block.bytes() <= kMallocAlignment
                                  ? function == Function::malloc
                                  : function == Function::aligned_alloc || function == Function::posix_memalign);
    return is_from_new && block.start % block.bytes() == 0 && memory_.words(block.end - kWord, 1).front() == 0;
  }

  void add_chunk(uint32_t number, const Chunk& chunk) {
    constexpr uint64_t kWorthSkipping = 8192;
    if (!graph_.needs_more()) return;
    SpanSet cover;
    for (const Span span : chunk.own | chunk.freed) cover.append(span, kWorthSkipping);
    for (const Span span : cover) {
      memory_.for_each(written_.within(span), [&](uint64_t address, Words words) {
        for (const SpanSet* part : {&chunk.own, &chunk.freed}) {
          for (const Span piece : part->within({address, address + words.size_bytes()})) {
            const uint64_t first = (piece.start - address + kWord - 1) / kWord;
            const uint64_t last = std::max(first, (piece.end - address) / kWord);
            graph_.add_chunk_words(number, address + first * kWord, words.subspan(first, last - first),
                                   part == &chunk.freed);
          }
        }
        return true;
      });
    }
  }

  void add_roots(const SpanSet& spans) {
    if (!graph_.needs_more()) return;
    memory_.for_each(spans & written_, [&](uint64_t address, Words words) {
      graph_.add_roots(words, address);
      return graph_.needs_more();
    });
  }

  // glibc knows a free chunk by the address of its header, whose first word it lends to the block before.
  static bool is_next_chunk(Span block, uint64_t word) {
    return word % 16 == 0 && word != block.start && block.end - word <= sizeof word;
  }

  Memory& memory_;
  const Layout& layout_;
  const decode::ProcessState& state_;
  SpanSet written_;
  const Slack slack_;
  PythonScan python_;
  Reachability graph_;
  HeapGraph* log_;
  bool knows_every_block_ = true;  // Or else any part of the heap may be one.
};

Leaks scan_without(const SpanSet& unread, const Subject& subject, Memory& memory, const Layout& layout,
                   const std::vector<Thread>& threads, uint64_t most_pointers, HeapGraph* log) {
  const DeadStacks dead = find_dead_stacks(memory, layout, threads, subject.header.stop.fiber_end);
  Scan scan(memory, layout, subject.state, most_pointers, log);
  scan.leave_out(unread);
  scan.add_root_blocks();
  scan.add_root_regions();
  scan.add_registers(threads);
  scan.add_storage_of_ended_threads(dead.storage_tables);
  scan.add_blocks_in_motion(threads, subject.streams);
  const DotnetScan dotnet(memory, layout, threads);
  scan.leave_out(dotnet.dead_memory());
  scan.add_memory_outside_heap(dead.spans);
  scan.add_heap();
  scan.add_chunks();
  // A log with no room left lacks pointers, but a scan without one may still fit.
  if (log != nullptr && log->room == 0)
    return scan_without(unread, subject, memory, layout, threads, most_pointers, nullptr);
  scan.end_heap();
  scan.add_words_in_kernel();
  scan.add_empty_arrays();
  scan.add_python_garbage();
  const SpanSet excused = scan.add_dotnet(dotnet);
  const uint64_t vector_end_bytes = scan.add_vector_ends();
  const uint64_t doubtful_gap_bytes = scan.add_doubtful_gaps(dotnet, excused);
  Leaks leaks = scan.leaks(excused);
  leaks.doubtful_gap_bytes = doubtful_gap_bytes;
  leaks.maybe_bytes = leaks.vector_end_bytes = vector_end_bytes;
  return leaks;
}

SpanSet blocks_not_cleared(const decode::ProcessState& state) {
  std::vector<Span> blocks;
  for (const auto& [address, bytes] : state.advice.not_cleared) {
    // The length that was told includes the block's slack.
    const std::optional<track::Block> block = state.heap.blocks().find(address);
    if (block && block->size <= bytes && block->size > bytes / 2) blocks.push_back({address, address + block->size});
  }
  return SpanSet(std::move(blocks));
}

uint64_t lost_bytes(const Leaks& leaks) {
  uint64_t bytes = 0;
  for (const profile::Leak& leak : leaks.by_site) bytes += leak.bytes;
  return bytes;
}

}  // namespace

Leaks find_leaks(const Subject& subject, Memory& memory, const Layout& layout, const std::vector<Thread>& threads,
                 uint64_t most_pointers, HeapGraph* log) {
  if (layout.blocks.has_overlap()) throw Undetermined{"some blocks were freed by a function that is not traced"};
  Leaks leaks = scan_without(layout.unread, subject, memory, layout, threads, most_pointers, log);
  if (const SpanSet doubtful = blocks_not_cleared(subject.state); !doubtful.empty()) {
    const uint64_t most =
        lost_bytes(scan_without(layout.unread | doubtful, subject, memory, layout, threads, most_pointers, nullptr));
    leaks.maybe_bytes += most - std::min(most, lost_bytes(leaks));
  }
  return leaks;
}

}  // namespace tracelens::inspect
