#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tracelens::symbols {

// Half-open ranges that may nest or overlap. Add them all, seal, then ask.
template <class Value>
class RangeMap {
 public:
  void add(uint64_t begin, uint64_t end, Value value) {
    if (begin < end) entries_.push_back({begin, end, kNone, value});
  }

  void seal() {
    std::ranges::stable_sort(entries_, {}, &Entry::begin);
    for (size_t i = 1; i < entries_.size(); ++i) entries_[i].outer = reaching(i - 1, entries_[i].begin);
  }

  // Calls `visit` with the value of each range that holds `point`, the one that starts last first.
  template <class Visit>
  void covering(uint64_t point, Visit visit) const {
    for (size_t i = innermost(point); i != kNone; i = reaching(entries_[i].outer, point)) visit(entries_[i].value);
  }

  // Of the ranges that hold `point`, the one that starts last.
  const Value* find(uint64_t point) const {
    size_t i = innermost(point);
    return i == kNone ? nullptr : &entries_[i].value;
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  struct Entry {
    uint64_t begin;
    uint64_t end;
    size_t outer;  // The last earlier entry that holds `begin`.
    Value value;
  };

  size_t reaching(size_t i, uint64_t point) const {
    while (i != kNone && entries_[i].end <= point) i = entries_[i].outer;
    return i;
  }

  size_t innermost(uint64_t point) const {
    auto after = std::ranges::upper_bound(entries_, point, {}, &Entry::begin);
    return after == entries_.begin() ? kNone : reaching(after - entries_.begin() - 1, point);
  }

  std::vector<Entry> entries_;
};

}  // namespace tracelens::symbols
