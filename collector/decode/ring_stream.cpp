#include "collector/decode/ring_stream.h"

#include "interpose/protocol/sleep.h"

namespace tracelens::decode {
namespace {

using protocol::Function;
using protocol::Kind;
using protocol::Word;

[[gnu::always_inline]] inline void expect(bool condition) {
  if (!condition) [[unlikely]] {
    throw DamagedRing();
  }
}

[[gnu::always_inline]] inline Function heap_function(Word first) {
  const Function function = protocol::function_of(first);
  expect(function <= Function::dallocx);
  return function;
}

[[gnu::always_inline]] inline bool resizes(Function function) {
  return function == Function::realloc || function == Function::reallocarray || function == Function::rallocx ||
         function == Function::xallocx || function == Function::PyObject_Realloc;
}

}  // namespace

void RingStream::refresh() { expect(reader_.refresh()); }

bool RingStream::has_late_records(protocol::Ticks horizon) const {
  // Pairs with the store in RingWriter::publish().
  if (reader_.ring().control->head.load(std::memory_order_acquire) == reader_.position() + available()) return false;
  const Word next = reader_.peek(available());
  return protocol::kind_of(next) != Kind::stamp || protocol::ticks_of(next) <= horizon;
}

void RingStream::release() {
  if (std::exchange(released_to_, reader_.position()) != reader_.position()) wake_writer();
}

void RingStream::wake_writer() {
  if (reader_.release()) protocol::wake(reader_.ring().control->writer_waits);
}

track::SiteKey RingStream::key(Function function, StackId stack) const {
  expect(thread_ != kNoThread);
  return {function, stack, thread_};
}

[[gnu::always_inline]] inline StackId change_stack(RingStack& stack, protocol::StackDelta delta, protocol::Ring words,
                                                   uint64_t position, ProcessState& state) {
  const std::span missing = StackDecoder::apply(stack, delta, words, position, state.era, *state.steps);
  if (!missing.empty()) [[unlikely]] {
    const auto lock = state.lock_shared();
    state.shared.stacks.descend_tree(missing, state.space, state.era, *state.steps);
  }
  return stack.levels[stack.depth].node;
}

[[gnu::noinline]] uint32_t site_beside_others(track::SiteKey key, ProcessState& state) {
  uint32_t& guess = state.steps->site(key.stack());
  if (state.heap.is_site(guess, key)) return guess;
  const auto lock = state.lock_shared();
  return guess = state.heap.site_for(key, state.shared.tree);
}

[[gnu::always_inline]] inline uint32_t site_for(track::SiteKey key, ProcessState& state) {
  return state.is_beside_others ? site_beside_others(key, state) : state.heap.site_for(key, state.shared.tree);
}

// `offset` is where the frames start in the record.
[[gnu::always_inline]] inline StackId decode_stack(RingStack& stack, protocol::StackDelta delta,
                                                   const protocol::RingReader& reader, uint64_t offset,
                                                   ProcessState& state) {
  if (delta.keep == protocol::StackDelta::kAll) delta.keep = stack.depth;
  expect(delta.keep <= stack.depth && delta.keep + delta.add <= protocol::kMaxFrames &&
         offset + delta.add <= reader.available());
  return change_stack(stack, delta, reader.ring(), reader.position() + offset, state);
}

[[gnu::always_inline]] inline RingStream::Filed& RingStream::filed(uint64_t slot) {
  expect(slot < filed_.size());
  return filed_[slot];
}

StackId RingStream::read_stack(protocol::StackDelta delta, uint64_t offset) {
  return delta.is_recalled() ? filed(delta.add).stack : decode_stack(stack_, delta, reader_, offset, state_);
}

void RingStream::extend_stack(uint64_t keep, std::string_view frames) {
  const size_t add = frames.size() / sizeof(Word);
  expect(keep <= stack_.depth && keep + add <= protocol::kMaxFrames);
  const protocol::Ring words{nullptr, reinterpret_cast<Word*>(const_cast<char*>(frames.data())), UINT64_MAX};
  change_stack(stack_, {static_cast<uint32_t>(keep), static_cast<uint32_t>(add)}, words, 0, state_);
}

void RingStream::follow(track::Folding& folding, const std::vector<uint32_t>& merged_into) {
  for (uint32_t level = 0; level <= stack_.depth; ++level)
    stack_.levels[level].node = folding.move(stack_.levels[level].node);
  for (Filed& entry : filed_) entry = {folding.move(entry.stack)};
  if (merged_into.empty()) return;
  for (auto& [address, block] : released_) {
    if (block) block->site = track::HeapTracker::renumbered(block->site, merged_into);
  }
}

[[gnu::always_inline]] inline uint64_t RingStream::read_allocation(Word first) {
  const Function function = heap_function(first);
  const Word second = reader_.peek(1);
  const protocol::StackDelta delta = protocol::StackDelta::unpack(second);
  uint64_t size = second >> protocol::StackDelta::kBits;
  uint64_t header_words = 2;
  if (size == protocol::kSizeFollows) [[unlikely]] {
    size = reader_.peek(header_words++);
    expect(size >> 56 == 0);
  }
  uint32_t site = 0;
  if (delta.is_recalled()) {
    expect(header_words <= reader_.available());
    Filed& entry = filed(delta.add);
    site = entry.site;
    if (entry.function != protocol::index(function)) {
      entry.site = site = site_for(key(function, entry.stack), state_);
      entry.function = entry.site == site ? protocol::index(function) : kNoFunction;
    }
  } else {
    site = site_for(key(function, decode_stack(stack_, delta, reader_, header_words, state_)), state_);
    if (function == Function::posix_memalign || function == Function::memalign) [[unlikely]] {
      if (track::MemorySource* module = calling_module()) module->takes_aligned_blocks = true;
    }
  }
  if (!released_.empty() && resizes(function)) {
    read_resize(site, protocol::address_of(first), size);
  } else {
    state_.heap.allocate(site, protocol::address_of(first), size);
  }
  if (is_ignoring_) [[unlikely]] {
    state_.heap.ignore(protocol::address_of(first));
  }
  return header_words + delta.frames();
}

[[gnu::always_inline]] inline void RingStream::read_free(Word first) {
  if (!state_.heap.free(protocol::address_of(first))) [[unlikely]] {
    note_unknown_block(heap_function(first), protocol::address_of(first), StackId::empty, true);
  }
}

uint64_t RingStream::read_unrecorded(Word first) {
  expect(reader_.available() >= 2);
  if (resizes(heap_function(first))) finish_realloc(true);
  state_.heap.put(protocol::address_of(first),
                  {reader_.peek(1) % (uint64_t{1} << 56), track::HeapTracker::kUnrecorded});
  return 2;
}

void RingStream::note_unknown_block(Function function, uint64_t address, StackId stack, bool looked_live) {
  if (state_.has_older_blocks) return;
  if (!looked_live || !state_.inherits_blocks) state_.add_bad_free(key(function, stack), address);
}

void RingStream::release_block(Function function, uint64_t address, StackId stack, bool looked_live) {
  // One for each signal handler that interrupts a realloc, and those that left by longjmp.
  constexpr size_t kMostAtOnce = 64;
  if (released_.size() == kMostAtOnce) finish_realloc(false);
  const Released& released = released_.emplace_back(Released{address, state_.heap.take(address)});
  if (!released.block) note_unknown_block(function, address, stack, looked_live);
}

void RingStream::read_resize(uint32_t site, uint64_t address, uint64_t size) {
  const auto [old_address, old_block] = released_.back();
  released_.pop_back();
  state_.advice.has_resized_inherited_block |= !old_block && old_address == address;
  old_block ? state_.heap.resize(site, old_address, *old_block, address, size)
            : state_.heap.allocate(site, address, size);
}

void RingStream::finish_realloc(bool was_freed) {
  if (released_.empty()) return;
  const auto& [address, block] = released_.back();
  if (block) was_freed ? state_.heap.settle_free(address, *block) : state_.heap.put(address, *block);
  released_.pop_back();
}

bool RingStream::peek() {
  for (; reader_.available() > 0; reader_.advance(1)) {
    const Word first = reader_.peek();
    if (protocol::kind_of(first) != Kind::stamp) return true;
    time_ = protocol::ticks_of(first), stamped_at_ = reader_.position();
  }
  return false;
}

// The ring's words come from another core, and the places of a large heap's blocks from memory.
void RingStream::look_ahead() {
  constexpr uint64_t kStep = 32;
  constexpr uint64_t kWordsInLine = 8;
  constexpr size_t kCachedBytes = 1 << 20;
  const protocol::Ring ring = reader_.ring();
  const uint64_t position = reader_.position();
  looked_ahead_to_ = position + kStep;
  for (uint64_t at = 0; at < kStep; at += kWordsInLine) track::prefetch(&ring[position + 4 * kStep + at]);
  const track::BlockTable& blocks = state_.heap.blocks();
  if (reader_.available() < 2 * kStep || blocks.memory() < kCachedBytes) return;
  // A size or a frame that is taken for a record does no harm, and nearly always leads to no table.
  uint64_t addresses[kStep];
  size_t count = 0;
  for (uint64_t at = kStep; at < 2 * kStep; ++at) {
    const Word word = ring[position + at];
    addresses[count] = protocol::address_of(word);
    count += blocks.may_have(addresses[count]) ? 1 : 0;
  }
  for (const uint64_t address : std::span(addresses, count)) blocks.prefetch(address);
}

bool RingStream::run_until(protocol::Ticks limit) {
  while (reader_.available() > 0) {
    const Word first = reader_.peek();
    if (reader_.position() >= looked_ahead_to_) look_ahead();
    uint64_t words = 1;
    const Kind kind = protocol::kind_of(first);
    if (kind == Kind::allocation) {
      words = read_allocation(first);
    } else if (kind == Kind::free) {
      read_free(first);
    } else if (kind == Kind::stamp) {
      // A writer that waits for room can go on while the rest is read.
      if (reader_.position() - released_to_ > capacity() / 4) release();
      time_ = protocol::ticks_of(first), stamped_at_ = reader_.position();
      if (time_ > limit) {
        reader_.advance(1);
        return reader_.available() > 0;
      }
      state_.timeline.advance(state_.shared.clock.to_ns(time_), state_.heap);
    } else if (kind == Kind::remember) {
      if (filed_.empty()) filed_.resize(protocol::kStackSlots);
      filed(protocol::slot_of(first)) = {current_stack()};
    } else if (kind == Kind::release) {
      release_block(heap_function(first), protocol::address_of(first), StackId::empty, true);
    } else if (kind == Kind::unrecorded) {
      words = read_unrecorded(first);
    } else {
      expect(kind == Kind::message);
      words = read_message(first);
    }
    reader_.advance(words);
  }
  return false;
}

}  // namespace tracelens::decode
