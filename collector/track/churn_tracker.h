// The sizes, lifetimes and ages of each site's blocks, and its chains of realloc.
//
// Timing every block would double the table of live blocks, and the work for each event. So some blocks are drawn by
// lot and followed until they are freed, and each then counts for the inverse of its chance. The chance falls with the
// number of blocks that the site has made, so rare sites are covered like busy ones, and rises with the block's size.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "base/address_hash.h"
#include "collector/profile/profile.h"
#include "collector/track/block_table.h"

namespace tracelens::track {

class ChurnTracker {
 public:
  // An allocation. Nothing but its chance depends on `rank`.
  struct Birth {
    uint64_t serial;  // Rises with each allocation of the process.
    uint64_t rank;    // Among those of its site, from 1.
    uint64_t size;
  };

  // Events happen at this time from now on, or at a later one that was given before.
  void set_time(uint64_t time_ns) {
    if (time_ns <= now_ns_) return;
    if (has_unstamped_) [[unlikely]] {
      settle_unstamped(time_ns);
    }
    now_ns_ = time_ns;
  }
  // Whether the event at hand has that time from a stamp of its own. If not, it may be as late as the next time.
  void set_test_for_stamp(std::function<bool()> test) { is_stamped_ = std::move(test); }
  // Adjusts the chances, so that the followed blocks stay a small share of the process's `allocations`.
  void pace(uint64_t allocations);

  [[gnu::always_inline]] bool is_drawn(Birth birth) const { return ticket(birth) * birth.rank < stake(birth); }

  // For a block that is_drawn(), and that stands for `blocks` blocks already. False if it cannot be followed.
  bool follow(uint64_t address, uint32_t site, Birth birth, double blocks, uint64_t allocations);
  void note_free(uint64_t address, uint64_t allocations);
  void note_resize(uint32_t site, Block old_block, uint64_t size, bool has_moved);

  // `merged_into` gives the new number of each site.
  void renumber(const std::vector<uint32_t>& merged_into);
  size_t site_memory() const;
  // Ages are as of `process.end_ns`.
  void describe(profile::Process& process) const;

 private:
  static constexpr int kTicketBits = 24;
  // A block of this size has twice the chance of an empty one.
  static constexpr uint64_t kDoublingBytes = 1024;
  // At this rate a site's first 256 blocks are all followed.
  static constexpr uint64_t kHighestRate = (uint64_t{256} << kTicketBits) / kDoublingBytes;

  struct Followed {
    uint32_t site;
    float weight;
    uint64_t size;
    uint64_t born_ns;
    uint64_t born_by_ns;  // kUnsettled until the time after born_ns is known.
    uint64_t allocations_at_birth;
  };
  static constexpr uint64_t kUnsettled = UINT64_MAX;

  class Histograms {
   public:
    struct Bar {
      profile::Spread row;
      double blocks;
      double bytes;

      Bar with(const Bar& other) const;
      profile::Spread describe() const;
    };

    void add(const Bar& bar);
    void add(const Followed& block, profile::SpreadOf of, uint64_t value);
    // The time from the block's birth to a moment between these two.
    void add_time(const Followed& block, profile::SpreadOf of, uint64_t from_ns, uint64_t by_ns);
    const std::vector<Bar>& bars() const { return bars_; }
    size_t memory() const;
    std::vector<profile::Spread> describe_with(const Histograms& more) const;

   private:
    uint32_t find(const Bar& bar) const;

    std::vector<Bar> bars_;
    IdIndex index_;
  };

  // Multiples of the golden ratio spread evenly, also over every second or third allocation of a loop.
  static uint64_t ticket(Birth birth) { return birth.serial * 0x9e3779b97f4a7c15 >> (64 - kTicketBits); }
  uint64_t stake(Birth birth) const { return rate_ * (birth.size + kDoublingBytes); }

  uint64_t latest_for(uint64_t next_ns) const;
  void settle_unstamped(uint64_t next_ns);

  uint64_t rate_ = kHighestRate;
  uint64_t now_ns_ = 0;
  bool has_unstamped_ = false;
  std::function<bool()> is_stamped_ = [] { return true; };
  // Since the time was last set: the addresses of blocks that were born, and the blocks that were freed.
  std::vector<uint64_t> unstamped_births_;
  std::vector<Followed> unstamped_deaths_;
  uint64_t followed_ever_ = 0;
  tsl::robin_map<uint64_t, Followed, AddressHash> followed_;  // By address.
  Histograms histograms_;
  tsl::robin_map<uint64_t, profile::Resizes, AddressHash> resizes_;  // By site.
};

}  // namespace tracelens::track
