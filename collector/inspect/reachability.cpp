#include "collector/inspect/reachability.h"

#include <stdexcept>
#include <utility>

#include "collector/inspect/round_addresses.h"

namespace tracelens::inspect {

namespace {

// Without their top bits, doubles, hashes and compressed data are random addresses, and enough of them point into any
// large block. Up to this offset into a block, that happens in less than one scan of a thousand.
uint64_t offset_beyond_chance(uint64_t words_to_read) {
  constexpr uint64_t kLeast = 64;
  return std::max(kLeast, (without_tag(UINT64_MAX) >> 10) / (words_to_read + 1));
}

}  // namespace

Reachability::Reachability(const BlockList& blocks, const Options& options)
    : blocks_(blocks),
      options_(options),
      trusted_tagged_offset_(offset_beyond_chance(options.words_to_read)),
      index_(blocks),
      has_chunks_(!blocks.chunks.all.empty()),
      is_reached_(blocks.size_with_chunks()),
      unreached_(blocks.size_with_chunks()) {
  if (options.log == nullptr) links_.reserve(blocks.size_with_chunks());
}

[[gnu::noinline]] bool Reachability::is_amid_random_data(std::span<const uint64_t> words, size_t position) const {
  constexpr size_t kEachSide = 64;
  constexpr int kEnough = 4;
  int strays = 0;
  for (size_t at = position - std::min(position, kEachSide); at < std::min(words.size(), position + kEachSide); ++at) {
    const uint64_t address = without_tag(words[at]);
    // Small numbers, of either sign and with or without a tag, are not random.
    const bool is_wide = address >> 32 != 0 && address >> 32 != without_tag(UINT64_MAX) >> 32;
    if (address != words[at] && is_wide && index_.find(address) == BlockIndex::kNone) ++strays;
  }
  return strays >= kEnough;
}

// A vector is three words: the start of its block, the end of its elements, and the end of its block.
[[gnu::noinline]] bool Reachability::may_end_vector(uint32_t block, std::span<const uint64_t> words,
                                                    size_t position) const {
  const Span span = blocks_[block];
  if (words[position] != span.end || span.bytes() == 0 || position == 0) return false;
  const uint64_t before = words[position - 1];
  const bool is_second = before == span.start && position + 1 < words.size() && words[position + 1] == span.end;
  const bool is_third = position > 1 && words[position - 2] == span.start && before - span.start <= span.bytes();
  return (is_second || is_third) && options_.may_hold_elements(block);
}

[[gnu::always_inline]] inline uint32_t Reachability::target_of(uint32_t source, std::span<const uint64_t> words,
                                                               size_t position, BlockIndex::Bucket bucket) {
  const uint64_t address = without_tag(words[position]);
  if (has_chunks_) [[unlikely]] {
    if (const uint32_t chunk = chunk_target_of(words, position); chunk != BlockIndex::kNone) return chunk;
  }
  const uint32_t target = index_.search(bucket, address);
  if (target == BlockIndex::kNone || (options_.log == nullptr && is_reached_[target])) return BlockIndex::kNone;
  const Span block = blocks_[target];
  if (!BlockIndex::is_within(block, address)) {
    // A vector's pointer to its end follows one to its start.
    const bool is_known = latest_.source == source && latest_.target == target;
    if (address == block.end && !is_known && may_be_array_count(block.bytes()))
      pointers_to_ends_.push_back({source, target});
    return BlockIndex::kNone;
  }
  if (!options_.header_bytes.empty() && address - block.start < options_.header_bytes[target]) return BlockIndex::kNone;
  if (address >> 32 == 0 && options_.is_mere_number && options_.is_mere_number(target, address - block.start)) {
    return BlockIndex::kNone;
  }
  if (address != words[position] && address - block.start >= trusted_tagged_offset_ &&
      is_amid_random_data(words, position)) {
    return BlockIndex::kNone;
  }
  if (is_round(address) && address != block.start && options_.is_round_by_chance &&
      options_.is_round_by_chance(block, words.subspan(position))) {
    return BlockIndex::kNone;
  }
  if (options_.may_hold_elements && address == block.start && target != 0 &&
      may_end_vector(target - 1, words, position)) {
    if (!is_reached_[target] && (vector_ends_.empty() || vector_ends_.back() != Edge{source, target}))
      vector_ends_.push_back({source, target});
    return BlockIndex::kNone;
  }
  latest_ = {source, target};
  return target;
}

[[gnu::always_inline]] inline uint32_t Reachability::target_of(uint32_t source, std::span<const uint64_t> words,
                                                               size_t position) {
  const uint64_t address = without_tag(words[position]);
  if (index_.may_find(address)) return target_of(source, words, position, index_.bucket_of(address));
  return has_chunks_ ? chunk_target_of(words, position) : BlockIndex::kNone;
}

[[gnu::flatten]] void Reachability::add_roots(std::span<const uint64_t> words, uint64_t address) {
  const auto may_point = [&](uint64_t word) { return index_.may_find(without_tag(word)); };
  for (size_t at = 0; at < words.size(); ++at) {
    // Nearly all words point to no block, and a loop that only reads keeps the filter in registers.
    if (!has_chunks_)
      at = std::find_if(words.begin() + static_cast<ptrdiff_t>(at), words.end(), may_point) - words.begin();
    if (at == words.size()) return;
    const uint32_t block = target_of(kRoot, words, at);
    if (block == BlockIndex::kNone) continue;
    reach(block);
    if (options_.log != nullptr) log_pointer(kRoot, address != 0 ? address + at * kWord : 0, block, words[at]);
  }
}

// Of the block that is being read.
uint64_t Reachability::end_with_slack(uint64_t address, std::span<const uint64_t> words) {
  const Span block = blocks_[next_];
  const uint64_t most = greatest_end(blocks_, next_, options_.slack);
  if (options_.slack != Slack::glibc) return most;
  if (block.start >= address + kWord) {
    usable_ = {block.start,
               block.start + usable_size_in_glibc_header(block.start, words[(block.start - address) / kWord - 1])};
  }
  return usable_.start == block.start ? std::clamp(usable_.end, block.end, most) : most;
}

// Of the words that lie in blocks. Which could be addresses is hard to predict, so that takes no branch.
[[gnu::noinline, gnu::flatten]] std::span<Reachability::Candidate> Reachability::find_candidates(
    uint64_t address, std::span<const uint64_t> words) {
  const uint64_t end = address + words.size_bytes();
  if (candidates_.size() <= words.size()) candidates_.resize(words.size() + 1);
  Candidate* next = candidates_.data();
  const int takes_all = has_chunks_ ? 1 : 0;
  uint64_t at = 0;
  for (; next_ < blocks_.size() && blocks_.start(next_) < end; ++next_) {
    Span block = blocks_[next_];
    if (options_.slack != Slack::unused) block.end = end_with_slack(address, words);
    const uint32_t source = next_;
    const uint64_t last = (std::clamp(block.end, address, end) - address) / kWord;
    for (at = std::max(at, (std::max(block.start, address) - address + kWord - 1) / kWord); at < last; ++at) {
      next->source = source, next->position = static_cast<uint32_t>(at);
      next += static_cast<int>(index_.may_find(without_tag(words[at]))) | takes_all;
    }
    if (block.end > end) break;
  }
  return {candidates_.data(), next};
}

[[gnu::flatten]] void Reachability::add_heap(uint64_t address, std::span<const uint64_t> words) {
  constexpr size_t kAhead = 32;
  const std::span<Candidate> candidates = find_candidates(address, words);
  const auto find_bucket = [&](Candidate& candidate) {
    const uint64_t word = without_tag(words[candidate.position]);
    candidate.bucket = !has_chunks_ || index_.may_find(word) ? index_.bucket_of(word) : nullptr;
    track::prefetch(candidate.bucket);
  };
  std::ranges::for_each(candidates.first(std::min(2 * kAhead, candidates.size())), find_bucket);
  for (size_t at = 0; at < candidates.size(); ++at) {
    if (at + 2 * kAhead < candidates.size()) find_bucket(candidates[at + 2 * kAhead]);
    if (at + kAhead < candidates.size() && candidates[at + kAhead].bucket != nullptr)
      index_.prefetch_blocks(candidates[at + kAhead].bucket);
    const auto [source, position, bucket] = candidates[at];
    const uint32_t target = target_of(source, words, position, bucket);
    if (target == BlockIndex::kNone || target == source) continue;
    options_.log == nullptr ? add_pointer(source, target)
                            : log_pointer(source, address + position * kWord, target, words[position]);
  }
  if (options_.log != nullptr) options_.log->add_first_words(blocks_, address, words);
}

[[gnu::noinline]] uint32_t Reachability::chunk_target_of(std::span<const uint64_t> words, size_t position) const {
  const uint64_t address = without_tag(words[position]);
  const uint32_t chunk = blocks_.chunks.find(address);
  if (chunk == Chunk::kNone || index_.find(address) != BlockIndex::kNone) return BlockIndex::kNone;
  return address != words[position] && is_amid_random_data(words, position) ? BlockIndex::kNone
                                                                            : blocks_.size() + chunk;
}

uint32_t Reachability::chunk_around(uint32_t block) const {
  const Chunks& chunks = blocks_.chunks;
  const uint32_t chunk =
      block < blocks_.size() ? chunks.find(blocks_.start(block)) : chunks.all[block - blocks_.size()].parent;
  return chunk != Chunk::kNone ? blocks_.size() + chunk : BlockIndex::kNone;
}

// `place` is where the word lies. A pointer to the first block of a chunk is one to the chunk too.
void Reachability::log_pointer(uint32_t source, uint64_t place, uint32_t target, uint64_t word) {
  for (uint64_t offset = without_tag(word) - blocks_.span_of(target).start;; offset = 0) {
    source == kRoot
        ? options_.log->add_root(place, target, offset)
        : options_.log->add_pointer(source, (place - blocks_.span_of(source).start) / kWord, target, offset);
    if (!has_chunks_) return;
    target = chunk_around(target);
    if (target == BlockIndex::kNone || target == source || blocks_.span_of(target).start != without_tag(word)) return;
    const uint64_t pools_word = blocks_.chunks.all[target - blocks_.size()].pools_word;
    if (pools_word != 0 && pools_word != place) return;
  }
}

void Reachability::add_chunk_words(uint32_t source, uint64_t address, std::span<const uint64_t> words, bool is_freed) {
  for (size_t at = 0; at < words.size(); ++at) {
    if (words[at] == 0) continue;
    const uint32_t target = is_freed ? chunk_target_of(words, at) : target_of(source, words, at);
    if (target == BlockIndex::kNone || target == source) continue;
    if (source == kRoot) reach(target);
    if (options_.log != nullptr) {
      log_pointer(source, address + at * kWord, target, words[at]);
    } else if (!is_reached_[target]) {
      add_pointer(source, target);
    }
  }
}

void Reachability::end_heap() {
  if (options_.log == nullptr) return;
  options_.log->end_pointers(blocks_.size_with_chunks());
  is_log_whole_ = true;
  for (uint32_t block = 0; block < blocks_.size_with_chunks(); ++block) {
    if (is_reached_[block]) to_follow_.push_back(block);
  }
  follow_marked();
}

void Reachability::add_pointer(uint32_t source, uint32_t target) {
  if (is_reached_[source]) return reach(target);
  while (links_.size() < source) links_.add(links_.size());
  if (links_.size() == source) links_.add(target);
  uint32_t& link = links_[source];
  if (((link < kList ? link : lists_.end()[-1]) & ~kList) == target) return;
  if (lists_.size() >= options_.most_pointers) throw std::length_error("too many pointers");
  if (link < kList) link = lists_.add(link) | kList;
  lists_.end()[-1] &= ~kList;
  lists_.add(target | kList);
}

inline void Reachability::mark(uint32_t block) {
  if (is_reached_[block]) return;
  is_reached_[block] = true;
  --unreached_;
  if (has_chunks_) [[unlikely]] {
    mark_chunk_around(block);
  }
  if (!is_log_whole_ && block >= links_.size()) return;
  if (!is_log_whole_) track::prefetch(&links_[block]);
  to_follow_.push_back(block);
}

[[gnu::noinline]] void Reachability::mark_chunk_around(uint32_t block) {
  if (const uint32_t chunk = chunk_around(block); chunk != BlockIndex::kNone) mark(chunk);
}

[[gnu::noinline]] void Reachability::reach(uint32_t block) {
  mark(block);
  follow_marked();
}

// Breadth first, so that the links of the next blocks can be on their way from memory.
[[gnu::flatten]] void Reachability::follow_marked() {
  constexpr size_t kAhead = 16;
  constexpr size_t kMostDone = 4096;
  for (size_t done = 0; done < to_follow_.size(); ++done) {
    // A long list would otherwise leave every block of it in the queue.
    if (done >= kMostDone && done >= to_follow_.size() / 2) {
      to_follow_.erase(to_follow_.begin(), to_follow_.begin() + static_cast<ptrdiff_t>(std::exchange(done, 0)));
    }
    if (is_log_whole_ && done + 3 * kAhead < to_follow_.size()) {
      track::prefetch(&options_.log->first_pointer[to_follow_[done + 3 * kAhead]]);
      track::prefetch(options_.log->pointers_of(to_follow_[done + kAhead]).data());
    } else if (!is_log_whole_ && done + kAhead < to_follow_.size()) {
      if (const uint32_t link = links_[to_follow_[done + kAhead]]; link >= kList)
        track::prefetch(&lists_[link - kList]);
    }
    for_each_target(to_follow_[done], [&](uint32_t target) { mark(target); });
  }
  to_follow_.clear();
}

}  // namespace tracelens::inspect
