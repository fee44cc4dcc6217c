// The heap of one process: exact figures by site, kept up to date in constant time for each event.
#pragma once

#include <bit>
#include <vector>

#include "collector/track/block_table.h"
#include "collector/track/churn_tracker.h"
#include "collector/track/flat_array.h"
#include "collector/track/folding.h"
#include "collector/track/id_index.h"
#include "collector/track/pools.h"
#include "collector/track/site_key.h"

namespace tracelens::track {

class HeapTracker {
 public:
  // The site of a block from a pause. It counts for nothing, but its free is no surprise.
  static constexpr uint32_t kUnrecorded = UINT32_MAX - 1;
  // Set in the site of a block that the leak scan takes as a root: one that the program has excused, or unrecorded.
  static constexpr uint32_t kRootBit = 1U << 31;

  // A block's site after fold().
  static uint32_t renumbered(uint32_t site, const std::vector<uint32_t>& merged_into) {
    return site == kUnrecorded ? site : merged_into[site & ~kRootBit] | (site & kRootBit);
  }

  // What a block counts for. When sampling, that is the inverse of its chance, and `count` is in 1,024ths.
  struct Weight {
    uint64_t count;
    uint64_t bytes;
  };

  explicit HeapTracker(uint64_t sample_bytes = 0) : sample_bytes_(sample_bytes) {}

  uint32_t add_thread() { return threads_.add({}); }

  // The number of a site, whose stack is in `tree`.
  [[gnu::always_inline]] uint32_t site_for(SiteKey key, StackTree& tree) {
    uint32_t& first = tree.first_site(key.stack());
    if (first == IdIndex::kNone) return first = sites_.add({key});
    return is_site(first, key) ? first : later_site_for(key);
  }
  bool is_site(uint32_t number, SiteKey key) const { return number < sites_.size() && sites_[number].key == key; }

  [[gnu::always_inline]] void allocate(uint32_t number, uint64_t address, uint64_t size, uint32_t marks = 0) {
    put(address, {size, number, marks});
    if (count_allocation(number, address, size)) blocks_.follow(address);
  }

  // Returns whether the block is followed.
  [[gnu::always_inline]] bool count_allocation(uint32_t number, uint64_t address, uint64_t size) {
    const Weight weight = weigh(size);
    Site& site = settled(sites_[number]);
    site.count += weight.count, site.bytes += weight.bytes;
    site.live_count += weight.count, site.live_bytes += weight.bytes;

    Thread& thread = threads_[site.key.thread()];
    thread.latest_block = address;
    Weight& of_size = thread.by_size[std::bit_width(size)];
    of_size.count += weight.count, of_size.bytes += weight.bytes;

    allocations_ += weight.count;
    live_bytes_ += weight.bytes;
    if (live_bytes_ > highest_lately_) {
      highest_lately_ = live_bytes_;
      if (live_bytes_ > peak_bytes_) peak_bytes_ = live_bytes_, ++peak_number_;
    }
    if (churn_.is_drawn(birth(site, size))) [[unlikely]] {
      return follow(number, address, size);
    }
    return false;
  }

  // A realloc has made a new block from one that was taken out of the table.
  void resize(uint32_t number, uint64_t old_address, Block old_block, uint64_t address, uint64_t size);

  // False if no such block is live.
  [[gnu::always_inline]] bool free(uint64_t address) {
    Block block;
    if (!blocks_.take_usual(address, block)) [[unlikely]] {
      return free_unusual(address);
    }
    settle_free(address, block);
    return true;
  }

  // During a realloc the address may be reused at once, while the block still counts. It leaves the table first, and
  // is then either settled as freed or put back.
  [[gnu::always_inline]] std::optional<Block> take(uint64_t address) { return blocks_.take(address); }

  [[gnu::always_inline]] void put(uint64_t address, Block block) {
    if (const std::optional<Block> stale = blocks_.put(address, block)) [[unlikely]] {
      settle_unseen_free(address, *stale);
    }
  }

  [[gnu::always_inline]] void settle_free(uint64_t address, Block block) {
    if (pools_) [[unlikely]] {
      pools_->empty_chunk(address);
    }
    count_free(address, block);
  }

  [[gnu::always_inline]] void count_free(uint64_t address, Block block) {
    if (block.site == kUnrecorded) return;
    block.site &= ~kRootBit;
    if ((block.marks & Block::kFollowed) != 0) [[unlikely]] {
      churn_.note_free(address, allocations());
    }
    const Weight weight = weigh(block.size);
    Site& site = settled(sites_[block.site]);
    site.live_count -= weight.count, site.live_bytes -= weight.bytes;
    live_bytes_ -= weight.bytes;
    // Samples cannot tell what the thread's next allocation was.
    site.temporary += ((threads_[site.key.thread()].latest_block ^ address) | sample_bytes_) == 0 ? 1 : 0;
  }

  // Makes the block that holds this address a root, for as long as it lives.
  void ignore(uint64_t inside);

  Pools& use_pools();
  const Pools* pools() const { return pools_.get(); }  // Null until the program has described one.
  // For Pools, which keeps each of its blocks in one place.
  void count_pool_block(Block& block);
  void settle_pool_block(const Block& block);
  void change_live_bytes(uint32_t site, int64_t bytes);
  bool is_sampled() const { return sample_bytes_ != 0; }
  Weight weigh(uint64_t size) const { return sample_bytes_ == 0 ? Weight{1, size} : weigh_sample(size); }
  size_t block_memory() const { return blocks_.memory() + (pools_ ? pools_->memory() : 0); }

  uint64_t live_bytes() const { return live_bytes_; }
  uint64_t peak_bytes() const { return peak_bytes_; }
  uint64_t allocations() const { return whole(allocations_); }
  uint64_t unseen_frees() const { return unseen_frees_; }
  // The most that was live since the last call.
  uint64_t take_highest() { return std::exchange(highest_lately_, live_bytes_); }

  ChurnTracker& churn() { return churn_; }
  const BlockTable& blocks() const { return blocks_; }
  uint32_t site_count() const { return sites_.size(); }
  protocol::Function function_of(uint32_t site) const { return sites_[site].key.function(); }
  // Its key, counts and unfreed memory. Estimates are rounded one by one, so they never fall as time goes on.
  profile::HeapSite figures_of(uint32_t number) const {
    const Site& site = sites_[number];
    return {.key = site.key.describe(),
            .count = whole(site.count),
            .bytes = site.bytes,
            .unfreed_blocks = whole(site.live_count),
            .unfreed_bytes = site.live_bytes};
  }
  // How often fold() has given the sites new numbers.
  uint32_t renumberings() const { return renumberings_; }
  size_t site_memory() const { return sites_.size() * sizeof(Site) + index_.memory() + churn_.site_memory(); }

  void warm(Folding& folding) const;
  // Merges the sites whose stacks have become one. Returns the new number of each old site.
  std::vector<uint32_t> fold(Folding& folding);
  // Instead of fold(), where each site must keep its number. Two may then read the same.
  void move_stacks(Folding& folding);

  // The rows of the largest sites. A site has a row for each thread, and is ranked by their sum.
  profile::HeapSample largest_sites() const;
  // Fills the heap's totals and sites, and the sizes of `process.threads`.
  void describe(profile::Process& process) const;

 private:
  static constexpr int kFractionBits = 10;

  // A site's share of the peak is what it held when the peak was last raised. Copying that for every site at every
  // new peak would be quadratic, so a site does it on its first change afterwards.
  struct Site {
    SiteKey key;
    uint64_t count, bytes, live_count, live_bytes, temporary;
    uint64_t bytes_at_peak, peak_number;
  };

  struct Thread {
    uint64_t latest_block;
    Weight by_size[65];
  };

  uint64_t bytes_at_peak(const Site& site) const {
    return site.peak_number == peak_number_ ? site.bytes_at_peak : site.live_bytes;
  }
  [[gnu::always_inline]] Site& settled(Site& site) const {
    // No branch: it would wait for the site to arrive from memory.
    const uint64_t is_stale = -static_cast<uint64_t>(site.peak_number != peak_number_);
    site.bytes_at_peak ^= (site.bytes_at_peak ^ site.live_bytes) & is_stale;
    site.peak_number = peak_number_;
    return site;
  }

  Weight weigh_sample(uint64_t size) const;
  uint64_t whole(uint64_t count) const;
  // For the latest allocation. Those of a sampled run are rare already, so each has the best chance.
  ChurnTracker::Birth birth(const Site& site, uint64_t size) const {
    return {allocations_, sample_bytes_ == 0 ? site.count : 1, size};
  }
  bool follow(uint32_t number, uint64_t address, uint64_t size);
  void change_pooled_bytes(int64_t bytes);
  uint32_t later_site_for(SiteKey key);
  bool free_unusual(uint64_t address);
  void settle_unseen_free(uint64_t address, Block block);

  uint64_t sample_bytes_;
  uint64_t allocations_ = 0;
  uint64_t live_bytes_ = 0;
  uint64_t highest_lately_ = 0;
  uint64_t peak_bytes_ = 0;
  uint64_t peak_number_ = 0;
  uint64_t unseen_frees_ = 0;
  uint32_t renumberings_ = 0;
  FlatArray<Site> sites_;
  FlatArray<Thread> threads_;
  IdIndex index_;  // Of the sites that are not the first at their stack.
  BlockTable blocks_;
  ChurnTracker churn_;
  std::unique_ptr<Pools> pools_;
  uint64_t pooled_bytes_ = 0;
  uint64_t pooled_bytes_at_peak_ = 0;
  uint64_t pooled_peak_number_ = 0;
};

}  // namespace tracelens::track
