#include "collector/track/heap_tracker.h"

#include <algorithm>
#include <cmath>

namespace tracelens::track {
namespace {

using Ranked = std::pair<uint64_t, uint64_t>;  // Bytes, and what holds them.

void keep_largest(std::vector<Ranked>& entries, size_t count) {
  if (entries.size() <= count) return;
  std::ranges::nth_element(entries, entries.begin() + static_cast<ptrdiff_t>(count) - 1, std::greater());
  entries.resize(count);
}

}  // namespace

HeapTracker::Weight HeapTracker::weigh_sample(uint64_t size) const {
  const auto bytes = static_cast<double>(size);
  const double chance = -std::expm1(-(bytes + 1) / static_cast<double>(sample_bytes_));
  return {static_cast<uint64_t>(std::round((1 << kFractionBits) / chance)),
          static_cast<uint64_t>(std::round(bytes / chance))};
}

uint64_t HeapTracker::whole(uint64_t count) const {
  return sample_bytes_ == 0 ? count : (count + (1 << (kFractionBits - 1))) >> kFractionBits;
}

uint32_t HeapTracker::later_site_for(SiteKey key) {
  const uint32_t hash = IdIndex::hash(key.bits());
  uint32_t number = index_.find(hash, [&](uint32_t other) { return sites_[other].key == key; });
  if (number == IdIndex::kNone) index_.add(hash, number = sites_.add({key}));
  return number;
}

bool HeapTracker::follow(uint32_t number, uint64_t address, uint64_t size) {
  const double blocks = sample_bytes_ == 0 ? 1 : std::ldexp(static_cast<double>(weigh(size).count), -kFractionBits);
  return churn_.follow(address, number, birth(sites_[number], size), blocks, allocations());
}

void HeapTracker::resize(uint32_t number, uint64_t old_address, Block old_block, uint64_t address, uint64_t size) {
  settle_free(old_address, old_block);
  allocate(number, address, size, Block::kResized);
  // A sample has only some steps of a chain.
  if (sample_bytes_ == 0) churn_.note_resize(number, old_block, size, address != old_address);
}

bool HeapTracker::free_unusual(uint64_t address) {
  const std::optional<Block> block = take(address);
  if (block) settle_free(address, *block);
  return block.has_value();
}

void HeapTracker::settle_unseen_free(uint64_t address, Block block) {
  ++unseen_frees_;
  settle_free(address, block);
}

void HeapTracker::ignore(uint64_t inside) {
  if (pools_ && pools_->ignore(inside)) return;
  const std::optional<uint64_t> start = blocks_.find_start(inside);
  std::optional<Block> block = start ? blocks_.take(*start) : std::nullopt;
  if (!block) return;
  block->site |= kRootBit;
  blocks_.put(*start, *block);
}

void HeapTracker::warm(Folding& folding) const {
  for (const Site& site : sites_) {
    folding.warm(site.key.stack(), whole(site.count), site.bytes, bytes_at_peak(site) + site.live_bytes);
  }
}

std::vector<uint32_t> HeapTracker::fold(Folding& folding) {
  const FlatArray<Site> old_sites = std::move(sites_);
  sites_ = {}, index_ = {};
  ++renumberings_;
  std::vector<uint32_t> merged_into;
  merged_into.reserve(old_sites.size());
  for (const Site& old : old_sites) {
    merged_into.push_back(
        site_for({old.key.function(), folding.move(old.key.stack()), old.key.thread()}, folding.new_tree()));
    Site& site = settled(sites_[merged_into.back()]);
    site.count += old.count, site.bytes += old.bytes, site.temporary += old.temporary;
    site.live_count += old.live_count, site.live_bytes += old.live_bytes, site.bytes_at_peak += bytes_at_peak(old);
  }
  blocks_.renumber([&](uint32_t site) { return renumbered(site, merged_into); });
  churn_.renumber(merged_into);
  if (pools_) pools_->renumber(merged_into);
  return merged_into;
}

void HeapTracker::move_stacks(Folding& folding) {
  for (Site& site : sites_) site.key.set_stack(folding.move(site.key.stack()));
}

profile::HeapSample HeapTracker::largest_sites() const {
  constexpr size_t kListedSites = 48;
  constexpr size_t kMostRows = 8192;
  // There may be millions of rows, so only the largest are added up.
  const size_t wanted_rows = threads_.size() > 1 ? kMostRows : kListedSites;
  std::vector<Ranked> rows;
  uint64_t threshold = 0;
  for (uint32_t number = 0; number < sites_.size(); ++number) {
    if (sites_[number].live_bytes <= threshold) continue;
    rows.emplace_back(sites_[number].live_bytes, number);
    if (rows.size() < 2 * wanted_rows) continue;
    keep_largest(rows, wanted_rows);
    threshold = rows.back().first;
  }
  keep_largest(rows, wanted_rows);

  const auto site_of = [&](const Ranked& row) {
    const SiteKey key = sites_[row.second].key;
    return SiteKey(key.function(), key.stack(), 0).bits();
  };
  tsl::robin_map<uint64_t, uint64_t, AddressHash> sums;
  for (const Ranked& row : rows) sums[site_of(row)] += row.first;
  if (sums.size() > kListedSites) {
    std::vector<Ranked> sites;
    for (const auto& [site, bytes] : sums) sites.emplace_back(bytes, site);
    keep_largest(sites, kListedSites);
    std::erase_if(rows, [&](const Ranked& row) { return Ranked(sums.at(site_of(row)), site_of(row)) < sites.back(); });
  }
  std::ranges::sort(rows, std::greater());
  profile::HeapSample sample{.heap_bytes = live_bytes_};
  for (const auto& [bytes, number] : rows) {
    sample.sites.push_back(static_cast<uint32_t>(number));
    sample.bytes.push_back(bytes);
  }
  return sample;
}

void HeapTracker::describe(profile::Process& process) const {
  profile::Totals& totals = process.totals;
  // Estimates are rounded as running sums, so that the errors of many small sites do not add up.
  uint64_t count = 0;
  uint64_t live_count = 0;
  process.heap_sites.reserve(sites_.size());
  for (const Site& site : sites_) {
    const uint64_t allocations = whole(count += site.count) - totals.allocations;
    live_count += site.live_count;
    const uint64_t unfreed =
        site.live_count == 0 ? 0 : std::min(allocations, whole(live_count) - totals.unfreed_blocks);
    process.heap_sites.push_back(
        {site.key.describe(), allocations, site.bytes, bytes_at_peak(site), unfreed, site.live_bytes, site.temporary});
    totals.allocations += allocations;
    totals.unfreed_blocks += unfreed;
    totals.bytes += site.bytes;
    totals.temporary += site.temporary;
  }
  churn_.describe(process);
  totals.frees = totals.allocations - totals.unfreed_blocks;
  totals.peak_bytes = peak_bytes_;
  totals.unfreed_bytes = live_bytes_;

  for (uint32_t number = 0; number < threads_.size(); ++number) {
    const Weight* by_size = threads_[number].by_size;
    size_t used = std::size(threads_[number].by_size);
    while (used > 0 && by_size[used - 1].count == 0) --used;
    for (size_t bits = 0; bits < used; ++bits) {
      process.threads[number].size_counts.push_back(whole(by_size[bits].count));
      process.threads[number].size_bytes.push_back(by_size[bits].bytes);
    }
  }
}

}  // namespace tracelens::track
