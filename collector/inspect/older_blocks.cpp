// The layouts are those of glibc's malloc/malloc.c and malloc/arena.c. A chunk starts two words before its block, with
// its size in the second. Whether it is in use is told by the lowest bit of the next chunk's size.
#include "collector/inspect/older_blocks.h"

namespace tracelens::inspect {
namespace {

constexpr uint64_t kChunkAlignment = 16;
constexpr uint64_t kSmallestChunk = 32;
constexpr uint64_t kPreviousIsInUse = 1;
constexpr uint64_t kHasOwnMapping = 2;
constexpr uint64_t kChunkFlags = 7;

// From the first chunk to the end of the last.
std::optional<Span> chunks_of_arena_heap(Memory& memory, Span heap) {
  constexpr uint64_t kHeapHeaderBytes = 32;
  constexpr uint64_t kArenaBytesAtLeast = 2176;
  constexpr uint64_t kSearchedWords = 16;
  const std::vector<uint64_t> header = memory.words(heap.start, 3);
  const uint64_t arena = header[0];
  const uint64_t bytes = header[2];
  // Both headers have grown over the releases. Their last words are counts and whole pages, unlike a first chunk's
  // size.
  const uint64_t from =
      (heap.contains(arena) ? arena + kArenaBytesAtLeast : heap.start + kHeapHeaderBytes) & -kChunkAlignment;
  const std::vector<uint64_t> words = memory.words(from, kSearchedWords);
  for (size_t at = 1; at < words.size(); at += 2) {
    if ((words[at] & kPreviousIsInUse) != 0 && words[at] >= kSmallestChunk && words[at] < bytes) {
      return Span{from + (at - 1) * kWord, heap.start + bytes};
    }
  }
  return std::nullopt;
}

class OlderBlockFinder {
 public:
  OlderBlockFinder(Memory& memory, const Layout& layout, uint64_t most_blocks)
      : memory_(memory),
        layout_(layout),
        touched_(layout.pages.anonymous | layout.pages.swapped),
        most_blocks_(most_blocks) {}

  OlderBlocks find() {
    std::vector<Span> heaps = layout_.arena_heaps;
    if (layout_.main_heap.bytes() != 0) heaps.push_back(layout_.main_heap);
    const SpanSet all_heaps(heaps);
    const std::vector<Span> mappings = find_mapped_chunks(all_heaps);
    heaps.insert(heaps.end(), mappings.begin(), mappings.end());
    std::ranges::sort(heaps, {}, &Span::start);
    result_.is_complete = layout_.main_heap.bytes() != 0;
    for (const Span span : heaps) all_heaps.contains(span.start) ? add_heap(span) : add_mapped_chunk(span);
    add_own_before(UINT64_MAX);
    result_.understood = result_.understood - shared_chunks_;
    return std::move(result_);
  }

 private:
  // A large block has a mapping of its own. Neighbours show as one region, so each chunk's end is looked at too.
  std::vector<Span> find_mapped_chunks(const SpanSet& heaps) {
    std::vector<Span> chunks;
    const SpanSet others = heaps | layout_.tracer | layout_.mapped;
    const SpanSet searched = touched_ - others;
    for (const Region& region : layout_.regions) {
      if (!region.is_anonymous() || !region.is_writable) continue;
      uint64_t next = region.span.start;
      for (const Span run : searched.within(region.span)) {
        for (next = std::max(next, run.start); next < run.end; next = chunks.back().end) {
          const std::vector<uint64_t> header = memory_.words(next, 2);
          const Span chunk{next, next + (header[1] & ~kChunkFlags)};
          const bool is_chunk = header[0] == 0 && header[1] % kSmallestPage == kHasOwnMapping && chunk.end > next;
          if (!is_chunk || chunk.end > region.span.end || !others.within(chunk).empty()) break;
          chunks.push_back(chunk);
        }
      }
    }
    return chunks;
  }

  void add_mapped_chunk(Span chunk) {
    add_used_chunk({chunk.start + kChunkAlignment, chunk.end});
    result_.understood.append(chunk);
  }

  void add_heap(Span heap) {
    const bool is_main = heap.start == layout_.main_heap.start;
    const std::optional<Span> chunks = is_main ? Span{(heap.start + kChunkAlignment - 1) & -kChunkAlignment, heap.end}
                                               : chunks_of_arena_heap(memory_, heap);
    track::FlatArray<Span> used;
    if (!chunks || !walk(*chunks, used)) {
      result_.is_complete = false;
      return;
    }
    add_own_before(heap.start);
    for (const Span block : used) {
      add_own_before(block.start, true);
      add_used_chunk(block);
    }
    add_own_before(heap.end, true);
    result_.understood.append(heap);
  }

  // False unless the chunks lead exactly to the end. They do not while a thread is splitting one, nor if anything but
  // malloc has moved the break.
  bool walk(Span chunks, track::FlatArray<Span>& used) {
    constexpr uint64_t kFenceBytes = 64;
    uint64_t previous = 0;
    uint64_t chunk = chunks.start;
    bool is_done = false;
    memory_.for_each(touched_.within(chunks), [&](uint64_t address, std::span<const uint64_t> words) {
      while (chunk + kWord >= address && chunk + kWord < address + words.size_bytes()) {
        const uint64_t header = words[(chunk + kWord - address) / kWord];
        const uint64_t bytes = header & ~kChunkFlags;
        if (previous != 0 && (header & kPreviousIsInUse) != 0) used.add({previous + kChunkAlignment, chunk + kWord});
        // The last chunk is free space, or a fence where a heap has been followed by another.
        is_done = bytes == chunks.end - chunk || (bytes < kSmallestChunk && chunks.end - chunk <= kFenceBytes);
        const bool is_sound = bytes >= kSmallestChunk && bytes % kChunkAlignment == 0 && bytes < chunks.end - chunk;
        if (is_done || !is_sound || result_.blocks.size() + used.size() > most_blocks_) return false;
        previous = std::exchange(chunk, chunk + bytes);
      }
      return chunk + kWord >= address;
    });
    return is_done;
  }

  void add_used_chunk(Span block) {
    const BlockList& own = layout_.blocks;
    add_own_before(block.start);
    const bool has_own = next_own_ < own.size() && own.start(next_own_) < block.end;
    if (!has_own) return result_.blocks.add(block, true);
    // A pool's chunk holds recorded blocks, and others between them.
    if (own.start(next_own_) != block.start || (next_own_ + 1 < own.size() && own.start(next_own_ + 1) < block.end)) {
      shared_chunks_.append(block);
    }
    add_own_before(block.end);
  }

  // A block in free space was freed through a pointer to the real function, and must not be called leaked.
  void add_own_before(uint64_t address, bool are_free = false) {
    const BlockList& own = layout_.blocks;
    for (; next_own_ < own.size() && own.start(next_own_) < address; ++next_own_) {
      result_.blocks.add(own[next_own_], are_free || own.is_root(next_own_));
    }
  }

  Memory& memory_;
  const Layout& layout_;
  const SpanSet touched_;
  const uint64_t most_blocks_;
  OlderBlocks result_;
  SpanSet shared_chunks_;
  uint32_t next_own_ = 0;
};

}  // namespace

OlderBlocks find_older_glibc_blocks(Memory& memory, const Layout& layout, uint64_t most_blocks) {
  return OlderBlockFinder(memory, layout, most_blocks).find();
}

}  // namespace tracelens::inspect
