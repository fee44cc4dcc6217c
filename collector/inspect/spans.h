// Sets of addresses.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tracelens::inspect {

inline constexpr uint64_t kWord = sizeof(uint64_t);
inline constexpr uint64_t kSmallestPage = 4096;

struct Span {
  uint64_t start = 0;
  uint64_t end = 0;

  uint64_t bytes() const { return end - start; }
  bool contains(uint64_t address) const { return address >= start && address < end; }
};

// Held as spans in rising order that do not touch.
class SpanSet {
 public:
  SpanSet() = default;
  // In any order, and overlapping or not.
  explicit SpanSet(std::vector<Span> spans);

  // For a span that starts no earlier than any in the set. A gap of up to `bridge` bytes before it is filled.
  void append(Span span, uint64_t bridge = 0) {
    if (span.start >= span.end) return;
    if (spans_.empty() || span.start > spans_.back().end + bridge) return spans_.push_back(span);
    spans_.back().end = std::max(spans_.back().end, span.end);
  }

  std::vector<Span>::const_iterator begin() const { return spans_.begin(); }
  std::vector<Span>::const_iterator end() const { return spans_.end(); }
  bool empty() const { return spans_.empty(); }
  bool contains(uint64_t address) const;
  uint64_t bytes() const;
  SpanSet within(Span bounds) const;

  SpanSet operator|(const SpanSet& other) const;
  SpanSet operator&(const SpanSet& other) const;
  SpanSet operator-(const SpanSet& other) const;

 private:
  std::vector<Span>::const_iterator first_ending_after(uint64_t address) const;

  std::vector<Span> spans_;
};

}  // namespace tracelens::inspect
