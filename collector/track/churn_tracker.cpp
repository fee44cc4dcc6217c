#include "collector/track/churn_tracker.h"

#include <array>
#include <bit>
#include <cmath>

namespace tracelens::track {
namespace {

using profile::Spread;
using profile::SpreadOf;

// A thread that runs alone stamps few of its events, and the rest get the time of the collector's last look, up to
// 10 ms earlier. So the first bin is wider than that, and shorter lives are told apart by their lifespans.
constexpr uint64_t kNsPerSecond = 1'000'000'000;
constexpr auto kTimeEdges =
    std::to_array<uint64_t>({0, kNsPerSecond / 50, kNsPerSecond / 10, kNsPerSecond, 10 * kNsPerSecond,
                             100 * kNsPerSecond, 600 * kNsPerSecond, 3600 * kNsPerSecond, 24 * 3600 * kNsPerSecond});

Spread bin_for(uint32_t site, SpreadOf of, uint64_t value) {
  // Two bits a bin are fine enough for lifespans, which range more widely.
  const auto bits = static_cast<uint32_t>(std::bit_width(value));
  return {site, of, of == SpreadOf::size ? bits : (bits + 1) / 2, value, value, 1};
}

// A time that is known only roughly gets a bin that spans several of the usual ones.
Spread bin_for_time(uint32_t site, SpreadOf of, uint64_t least_ns, uint64_t most_ns) {
  const auto edge_above = [](uint64_t ns) {
    return static_cast<uint32_t>(std::ranges::upper_bound(kTimeEdges, ns) - kTimeEdges.begin());
  };
  const uint32_t first = edge_above(least_ns) - 1;
  const uint32_t end = edge_above(most_ns);
  const auto bin = static_cast<uint32_t>(first * kTimeEdges.size() + end);
  return {site, of, bin, kTimeEdges.at(first), end < kTimeEdges.size() ? kTimeEdges.at(end) : 0, 1};
}

uint64_t key_of(const Spread& row) { return uint64_t{row.site} << 16 | profile::index(row.of) << 8 | row.bin; }

uint64_t rounded(double estimate) { return static_cast<uint64_t>(std::min(std::round(estimate), 0x1p63)); }

}  // namespace

ChurnTracker::Histograms::Bar ChurnTracker::Histograms::Bar::with(const Bar& other) const {
  Bar sum{row, blocks + other.blocks, bytes + other.bytes};
  sum.row.lowest = std::min(row.lowest, other.row.lowest);
  sum.row.highest = std::max(row.highest, other.row.highest);
  sum.row.samples += other.row.samples;
  return sum;
}

Spread ChurnTracker::Histograms::Bar::describe() const {
  Spread whole = row;
  whole.blocks = rounded(blocks);
  whole.bytes = rounded(bytes);
  return whole;
}

uint32_t ChurnTracker::Histograms::find(const Bar& bar) const {
  const uint64_t key = key_of(bar.row);
  return index_.find(IdIndex::hash(key), [&](uint32_t other) { return key_of(bars_[other].row) == key; });
}

void ChurnTracker::Histograms::add(const Bar& bar) {
  if (const uint32_t known = find(bar); known != IdIndex::kNone) {
    bars_[known] = bars_[known].with(bar);
  } else {
    index_.add(IdIndex::hash(key_of(bar.row)), static_cast<uint32_t>(bars_.size()));
    bars_.push_back(bar);
  }
}

void ChurnTracker::Histograms::add(const Followed& block, SpreadOf of, uint64_t value) {
  add({bin_for(block.site, of, value), block.weight, block.weight * static_cast<double>(block.size)});
}

void ChurnTracker::Histograms::add_time(const Followed& block, SpreadOf of, uint64_t from_ns, uint64_t by_ns) {
  add({bin_for_time(block.site, of, from_ns - std::min(from_ns, block.born_by_ns), by_ns - block.born_ns), block.weight,
       block.weight * static_cast<double>(block.size)});
}

size_t ChurnTracker::Histograms::memory() const { return bars_.capacity() * sizeof(Bar) + index_.memory(); }

std::vector<Spread> ChurnTracker::Histograms::describe_with(const Histograms& more) const {
  std::vector<Spread> rows;
  rows.reserve(bars_.size() + more.bars_.size());
  for (const Bar& bar : bars_) rows.push_back(bar.describe());
  for (const Bar& bar : more.bars_) {
    if (const uint32_t known = find(bar); known != IdIndex::kNone) {
      rows[known] = bars_[known].with(bar).describe();
    } else {
      rows.push_back(bar.describe());
    }
  }
  return rows;
}

// Following a block costs time, and a new bar also costs room in the profile. Each has an allowance.
void ChurnTracker::pace(uint64_t allocations) {
  constexpr double kExcessThatHalves = 256;
  const auto excess = [](uint64_t spent, uint64_t allowed) { return spent - std::min(spent, allowed); };
  const uint64_t most = std::max(excess(followed_ever_, 16384 + allocations / 512),
                                 excess(histograms_.bars().size(), 4096 + allocations / 256));
  const double share = most == 0 ? 1 : std::exp2(-static_cast<double>(most) / kExcessThatHalves);
  rate_ = static_cast<uint64_t>(share * kHighestRate);
}

// How late the unstamped events since now_ns_ may have been. It matters only if the collector was held up.
uint64_t ChurnTracker::latest_for(uint64_t next_ns) const {
  return next_ns - now_ns_ > kTimeEdges[1] ? next_ns : now_ns_;
}

void ChurnTracker::settle_unstamped(uint64_t next_ns) {
  const uint64_t latest_ns = latest_for(next_ns);
  for (const uint64_t address : unstamped_births_) {
    const auto block = followed_.find(address);
    if (block != followed_.end()) block.value().born_by_ns = std::min(block->second.born_by_ns, latest_ns);
  }
  for (const Followed& block : unstamped_deaths_) histograms_.add_time(block, SpreadOf::lifetime, now_ns_, latest_ns);
  unstamped_births_.clear();
  unstamped_deaths_.clear();
  has_unstamped_ = false;
}

bool ChurnTracker::follow(uint64_t address, uint32_t site, Birth birth, double blocks, uint64_t allocations) {
  const double winning_tickets = std::ceil(static_cast<double>(stake(birth)) / static_cast<double>(birth.rank));
  const double weight = blocks * std::max(1.0, (1 << kTicketBits) / winning_tickets);
  const bool is_stamped = is_stamped_();
  const Followed block{site,    static_cast<float>(weight),        birth.size,
                       now_ns_, is_stamped ? now_ns_ : kUnsettled, allocations};
  // The address is taken while another thread's realloc, which has let go of it, has yet to return.
  if (!followed_.try_emplace(address, block).second) return false;
  if (!is_stamped) unstamped_births_.push_back(address), has_unstamped_ = true;
  histograms_.add(block, SpreadOf::size, birth.size);
  ++followed_ever_;
  pace(allocations);
  return true;
}

void ChurnTracker::note_free(uint64_t address, uint64_t allocations) {
  const auto found = followed_.find(address);
  if (found == followed_.end()) return;
  const Followed& block = found->second;
  if (is_stamped_()) {
    histograms_.add_time(block, SpreadOf::lifetime, now_ns_, now_ns_);
  } else {
    unstamped_deaths_.push_back(block), has_unstamped_ = true;
  }
  histograms_.add(block, SpreadOf::lifespan, allocations - block.allocations_at_birth);
  followed_.erase(found);
}

void ChurnTracker::note_resize(uint32_t site, Block old_block, uint64_t size, bool has_moved) {
  const bool grows = size > old_block.size;
  resizes_[site] += {.count = 1,
                     .chains = (old_block.marks & Block::kResized) == 0 ? 1U : 0U,
                     .grown = grows ? 1U : 0U,
                     .grown_from_bytes = grows ? old_block.size : 0,
                     .added_bytes = grows ? size - old_block.size : 0,
                     .moved_bytes = has_moved ? std::min(size, old_block.size) : 0,
                     .largest_bytes = size};
}

void ChurnTracker::renumber(const std::vector<uint32_t>& merged_into) {
  for (auto block = followed_.begin(); block != followed_.end(); ++block) {
    block.value().site = merged_into[block->second.site];
  }
  for (Followed& block : unstamped_deaths_) block.site = merged_into[block.site];
  const Histograms old_histograms = std::exchange(histograms_, {});
  for (Histograms::Bar bar : old_histograms.bars()) {
    bar.row.site = merged_into[bar.row.site];
    histograms_.add(bar);
  }
  for (const auto& [site, resizes] : std::exchange(resizes_, {})) resizes_[merged_into[site]] += resizes;
}

size_t ChurnTracker::site_memory() const {
  return histograms_.memory() + resizes_.bucket_count() * sizeof(decltype(resizes_)::value_type);
}

void ChurnTracker::describe(profile::Process& process) const {
  const uint64_t end_ns = std::max(now_ns_, process.end_ns);
  const uint64_t latest_ns = latest_for(end_ns);
  Histograms pending;
  for (const Followed& block : unstamped_deaths_) pending.add_time(block, SpreadOf::lifetime, now_ns_, latest_ns);
  for (auto [address, block] : followed_) {
    block.born_by_ns = std::min(block.born_by_ns, latest_ns);
    pending.add_time(block, SpreadOf::age, end_ns, end_ns);
  }
  process.spreads = histograms_.describe_with(pending);
  for (const auto& [site, resizes] : resizes_) process.resizes.emplace_back(resizes).site = static_cast<uint32_t>(site);
}

}  // namespace tracelens::track
