// How the blocks of pools enter a HeapTracker's figures.
#include "collector/track/heap_tracker.h"

namespace tracelens::track {
namespace {

// A block may have the address of its chunk, so it goes by where it is kept here. No address has the top bit.
uint64_t stand_in_address(const Block& block) { return reinterpret_cast<uintptr_t>(&block) | uint64_t{1} << 63; }

}  // namespace

Pools& HeapTracker::use_pools() {
  if (!pools_) pools_ = std::make_unique<Pools>(*this);
  return *pools_;
}

void HeapTracker::count_pool_block(Block& block) {
  if (block.site == kUnrecorded) return;
  if (count_allocation(block.site & ~kRootBit, stand_in_address(block), block.size)) block.marks |= Block::kFollowed;
  change_pooled_bytes(static_cast<int64_t>(weigh(block.size).bytes));
}

void HeapTracker::settle_pool_block(const Block& block) {
  if (block.site == kUnrecorded) return;
  change_pooled_bytes(-static_cast<int64_t>(weigh(block.size).bytes));
  count_free(stand_in_address(block), block);
}

// The heap does not grow while a pool hands out a chunk that it has. So of the moments at which the heap is at its
// peak, the one that counts is that with the most in pools.
void HeapTracker::change_pooled_bytes(int64_t bytes) {
  if (pooled_peak_number_ != peak_number_) pooled_bytes_at_peak_ = pooled_bytes_;
  pooled_bytes_ += bytes;
  if (live_bytes_ == peak_bytes_ && pooled_bytes_ > pooled_bytes_at_peak_) {
    pooled_bytes_at_peak_ = pooled_bytes_;
    ++peak_number_;
  }
  pooled_peak_number_ = peak_number_;
}

void HeapTracker::change_live_bytes(uint32_t site, int64_t bytes) {
  settled(sites_[site & ~kRootBit]).live_bytes += bytes;
  live_bytes_ += bytes;
  // Only estimates can add up to more than was lent.
  if (live_bytes_ > peak_bytes_) {
    peak_bytes_ = live_bytes_;
    ++peak_number_;
  }
}

}  // namespace tracelens::track
