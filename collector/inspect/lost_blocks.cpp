#include "collector/inspect/lost_blocks.h"

#include <numeric>

namespace tracelens::inspect {
namespace {

// The pointers between lost blocks, in both directions. A block is known here by its place among the lost.
class LostGraph {
 public:
  LostGraph(const Reachability& graph, const std::vector<uint32_t>& numbers, const std::function<void()>& meanwhile)
      : graph_(graph),
        numbers_(numbers),
        meanwhile_(meanwhile),
        places_(numbers.back() - numbers.front() + 1, kNotLost),
        first_holder_(numbers.size() + 1) {
    for (uint32_t place = 0; place < size(); ++place) places_[numbers[place] - numbers.front()] = place;
    for (uint32_t source = 0; source < size(); ++source) {
      for_each_target(source, [&](uint32_t target) { ++first_holder_[target]; });
    }
    std::partial_sum(first_holder_.begin(), first_holder_.end(), first_holder_.begin());
    holders_.resize(first_holder_.back());
    for (uint32_t source = 0; source < size(); ++source) {
      for_each_target(source, [&](uint32_t target) { holders_[--first_holder_[target]] = source; });
    }
  }

  uint32_t size() const { return numbers_.size(); }

  std::span<const uint32_t> holders_of(uint32_t place) const {
    take_step();
    return std::span(holders_).subspan(first_holder_[place], first_holder_[place + 1] - first_holder_[place]);
  }

  // One block of each cycle that nothing else holds, in falling order.
  std::vector<uint32_t> find_cycle_leaders() const {
    std::vector<bool> is_covered(size());
    for (uint32_t place = 0; place < size(); ++place) {
      if (holders_of(place).empty()) cover(place, is_covered);
    }
    // The first round also picks blocks that only hang from a cycle. A later pick may lead to an earlier one, but never
    // the other way, so a second round in reverse drops them.
    std::vector<bool> is_covered_again = is_covered;
    std::vector<uint32_t> picks;
    for (uint32_t place = 0; place < size(); ++place) {
      if (cover(place, is_covered)) picks.push_back(place);
    }
    if (picks.size() == 1) return picks;
    std::vector<uint32_t> leaders;
    for (auto pick = picks.rbegin(); pick != picks.rend(); ++pick) {
      if (cover(*pick, is_covered_again)) leaders.push_back(*pick);
    }
    return leaders;
  }

  // Nothing outside a leader's cycle leads to it, so the cycle is all that does.
  std::vector<uint32_t> cycle_of(uint32_t leader, std::vector<bool>& is_seen) const {
    std::vector<uint32_t> members{leader};
    is_seen[leader] = true;
    for (size_t done = 0; done < members.size(); ++done) {
      for (const uint32_t holder : holders_of(members[done])) {
        if (is_seen[holder]) continue;
        is_seen[holder] = true;
        members.push_back(holder);
      }
    }
    return members;
  }

 private:
  static constexpr uint32_t kNotLost = UINT32_MAX;

  void take_step() const {
    constexpr uint32_t kStepsBetweenCalls = 4096;
    if (++steps_ % kStepsBetweenCalls == 0) meanwhile_();
  }

  template <class Visit>
  void for_each_target(uint32_t place, Visit visit) const {
    take_step();
    graph_.for_each_target(numbers_[place], [&](uint32_t number) {
      const uint32_t offset = number - numbers_.front();
      if (offset < places_.size() && places_[offset] != kNotLost) visit(places_[offset]);
    });
  }

  // Marks all that a block leads to. False if it was marked already.
  bool cover(uint32_t first, std::vector<bool>& is_covered) const {
    if (is_covered[first]) return false;
    const auto mark = [&](uint32_t place) {
      if (is_covered[place]) return;
      is_covered[place] = true;
      to_follow_.push_back(place);
    };
    // Breadth first, so that many waits for memory overlap.
    to_follow_.clear();
    mark(first);
    for (size_t done = 0; done < to_follow_.size(); ++done) for_each_target(to_follow_[done], mark);
    return true;
  }

  const Reachability& graph_;
  const std::vector<uint32_t>& numbers_;
  const std::function<void()>& meanwhile_;
  std::vector<uint32_t> places_;  // By a block's number, from that of the first lost one.
  std::vector<uint32_t> first_holder_;
  std::vector<uint32_t> holders_;
  mutable std::vector<uint32_t> to_follow_;
  mutable uint32_t steps_ = 0;
};

// One row for each site and set of holding sites.
class HeldRows {
 public:
  explicit HeldRows(const std::vector<uint32_t>& sites) : sites_(sites) {}

  void add(uint32_t place, uint64_t bytes, std::span<const uint32_t> holders) {
    key_.assign(1, sites_[place]);
    for (const uint32_t holder : holders) {
      if (key_.size() == 1 || key_.back() != sites_[holder]) key_.push_back(sites_[holder]);
    }
    std::sort(key_.begin() + 1, key_.end());
    key_.erase(std::unique(key_.begin() + 1, key_.end()), key_.end());
    // Neighbouring blocks are mostly alike.
    if (latest_ == rows_.end() || latest_->first != key_) latest_ = rows_.try_emplace(key_).first;
    ++latest_->second.blocks;
    latest_->second.bytes += bytes;
  }

  std::vector<profile::HeldLeak> list() const {
    std::vector<profile::HeldLeak> rows;
    rows.reserve(rows_.size());
    for (const auto& [key, sum] : rows_) rows.push_back({key[0], sum.blocks, sum.bytes, {key.begin() + 1, key.end()}});
    return rows;
  }

 private:
  using Rows = std::map<std::vector<uint32_t>, profile::Leak>;  // By the site, and then those of the holders.

  const std::vector<uint32_t>& sites_;
  std::vector<uint32_t> key_;
  Rows rows_;
  Rows::iterator latest_ = rows_.end();
};

}  // namespace

void LostBlocks::add(uint32_t block, uint32_t site) {
  profile::Leak& leak = by_site_.try_emplace(site, profile::Leak{site}).first->second;
  ++leak.blocks;
  leak.bytes += blocks_.bytes_of(block);
  ++count_;
  graph_.for_each_target(block, [&](uint32_t target) { pointer_count_ += graph_.is_reached(target) ? 0 : 1; });
  // Each takes a number, a site, the start of its holders and at worst a place in a queue.
  constexpr uint64_t kNumbersPerBlock = 4;
  const uint64_t places = numbers_.empty() ? 1 : block - numbers_.front() + 1;
  if (count_ == numbers_.size() + 1 && places + kNumbersPerBlock * count_ + pointer_count_ <= graph_.room()) {
    numbers_.push_back(block);
    sites_.push_back(site);
  } else if (!numbers_.empty()) {
    numbers_ = std::vector<uint32_t>();
    sites_ = std::vector<uint32_t>();
  }
}

Leaks LostBlocks::describe(const std::function<void()>& meanwhile) const {
  Leaks leaks;
  for (const auto& [site, leak] : by_site_) leaks.by_site.push_back(leak);
  leaks.tells_direct = pointer_count_ == 0 || !numbers_.empty();
  if (pointer_count_ == 0 || numbers_.empty()) return leaks;

  const LostGraph lost(graph_, numbers_, meanwhile);
  const auto bytes_of = [&](uint32_t place) { return blocks_.bytes_of(numbers_[place]); };
  HeldRows cycles(sites_);
  std::vector<bool> is_leader(lost.size());
  std::vector<bool> is_seen(lost.size());
  for (const uint32_t leader : lost.find_cycle_leaders()) {
    is_leader[leader] = true;
    cycles.add(leader, bytes_of(leader), lost.cycle_of(leader, is_seen));
  }
  HeldRows held(sites_);
  for (uint32_t place = 0; place < lost.size(); ++place) {
    const std::span<const uint32_t> holders = lost.holders_of(place);
    if (!holders.empty() && !is_leader[place]) held.add(place, bytes_of(place), holders);
  }
  leaks.held = held.list();
  leaks.cycles = cycles.list();
  return leaks;
}

}  // namespace tracelens::inspect
