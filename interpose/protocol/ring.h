// A ring of words with one writer and one reader, in memory that two processes share.
//
// A record exists once the head is published, so a writer that is killed halfway damages nothing. Positions count
// words and never wrap; every access is masked, so neither side can be led outside the ring by what the other stores.
#pragma once

#include <atomic>
#include <cstring>
#include <string_view>

#include "interpose/protocol/records.h"

namespace tracelens::protocol {

struct RingControl {
  alignas(128) std::atomic<uint64_t> head;
  alignas(128) std::atomic<uint64_t> tail;
  std::atomic<uint32_t> writer_waits;  // The writer sleeps on this word while the ring is full.
};

struct Ring {
  RingControl* control = nullptr;
  Word* words = nullptr;
  uint64_t mask = 0;

  uint64_t capacity() const { return mask + 1; }
  Word& operator[](uint64_t position) const { return words[position & mask]; }
};

class RingWriter {
 public:
  RingWriter() = default;
  explicit RingWriter(Ring ring) : ring_(ring) {}

  const Ring& ring() const { return ring_; }
  uint64_t head() const { return head_; }
  // Pairs with the release store in RingReader::release().
  uint64_t used() const { return head_ - ring_.control->tail.load(std::memory_order_acquire); }

  // Room is claimed a part of the ring at a time, so that most records touch nothing that the reader writes.
  bool has_claimed(size_t words) const { return head_ + words <= limit_; }
  bool claim(size_t words) {
    const uint64_t taken = used();
    if (taken > ring_.capacity() || ring_.capacity() - taken < words) return false;
    const uint64_t room = ring_.capacity() - taken;
    const uint64_t wanted = words + ring_.capacity() / 8;
    limit_ = head_ + (room < wanted ? room : wanted);
    return true;
  }

  void put(Word word) { ring_[head_++] = word; }
  void put(Word first, Word second) {
    const Ring ring = ring_;
    const uint64_t head = head_;
    ring[head] = first, ring[head + 1] = second;
    head_ = head + 2;
    __builtin_prefetch(&ring[head + 64], 1);  // The reader's core had it last.
  }
  void put_text(std::string_view text) {
    for (size_t done = 0; done < text.size(); done += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, text.data() + done, text.size() - done < sizeof word ? text.size() - done : sizeof word);
      put(word);
    }
  }
  // For a record that was stored straight into ring().
  void skip(size_t words) { head_ += words; }

  // Pairs with the acquire load in RingReader::refresh().
  void publish() { ring_.control->head.store(head_, std::memory_order_release); }
  // A record of one word.
  void publish(Word word) {
    const Ring ring = ring_;
    const uint64_t head = head_;
    ring[head] = word;
    ring.control->head.store(head_ = head + 1, std::memory_order_release);
  }
  // Forgets a record that was begun and never published.
  void rewind() { head_ = ring_.control->head.load(std::memory_order_relaxed); }

 private:
  Ring ring_;
  uint64_t head_ = 0;
  uint64_t limit_ = 0;
};

class RingReader {
 public:
  explicit RingReader(Ring ring) : ring_(ring) {}

  const Ring& ring() const { return ring_; }
  uint64_t position() const { return position_; }
  uint64_t available() const { return head_ - position_; }
  Word peek(uint64_t ahead = 0) const { return ring_[position_ + ahead]; }
  void advance(uint64_t words) { position_ += words; }

  // False if the head is one that no writer could have published. Pairs with the store in RingWriter::publish().
  bool refresh() {
    const uint64_t head = ring_.control->head.load(std::memory_order_acquire);
    if (head < head_ || head - position_ > ring_.capacity()) return false;
    head_ = head;
    return true;
  }

  // Gives back what was read, and says whether the writer must be woken. Pairs with the load in RingWriter::used().
  bool release() {
    ring_.control->tail.store(position_, std::memory_order_seq_cst);
    auto& waits = ring_.control->writer_waits;
    return waits.load(std::memory_order_seq_cst) != 0 && waits.exchange(0) != 0;
  }

 private:
  Ring ring_;
  uint64_t position_ = 0;
  uint64_t head_ = 0;
};

}  // namespace tracelens::protocol
