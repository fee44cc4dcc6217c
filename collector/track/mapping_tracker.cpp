#include "collector/track/mapping_tracker.h"

#include <sys/mman.h>

#include <algorithm>

namespace tracelens::track {
namespace {

using protocol::Function;

constexpr uint64_t kAddressLimit = uint64_t{1} << 57;

bool is_usable(uint64_t protection) { return (protection & (PROT_READ | PROT_WRITE | PROT_EXEC)) != 0; }

}  // namespace

uint64_t MappingTracker::end_of(uint64_t start, uint64_t bytes) const {
  return std::min(start, kAddressLimit) +
         (std::min(bytes, kAddressLimit) + page_bytes_ - 1) / page_bytes_ * page_bytes_;
}

void MappingTracker::add(const CallEvent& call) {
  const protocol::CallRecord& record = call.record;
  if (record.error != 0) return;
  const protocol::Word* arguments = record.arguments;
  switch (call.key.function()) {
    case Function::mmap:
    case Function::mmap64:
      return map(call, record.result,
                 {.end = end_of(record.result, arguments[1]),
                  .is_file = (arguments[3] & MAP_ANONYMOUS) == 0,
                  .is_usable = is_usable(arguments[2])});
    case Function::munmap:
      return unmap(arguments[0], end_of(arguments[0], arguments[1]), record.began_ticks);
    case Function::mprotect:
      return protect(arguments[0], end_of(arguments[0], arguments[1]), is_usable(arguments[2]));
    case Function::mremap:
      return remap(call);
    case Function::sbrk:
      return move_break(call, record.result, record.result + arguments[0]);
    case Function::brk:
      has_lost_break_ |= !break_ && record.inside_allocator == 0;
      return move_break(call, break_.value_or(arguments[0]), arguments[0]);
    default:
      return;
  }
}

// Returns the first piece at or after the address.
MappingTracker::Position MappingTracker::split_at(uint64_t address) {
  const auto next = pieces_.lower_bound(address);
  if (next == pieces_.begin() || std::prev(next)->second.end <= address) return next;
  Piece& piece = std::prev(next)->second;
  const auto rest = pieces_.emplace_hint(next, address, piece);
  piece.end = address;
  return rest;
}

void MappingTracker::map(const CallEvent& call, uint64_t start, Piece piece) {
  if (start >= piece.end || piece.end > kAddressLimit) return;
  unmap(start, piece.end, UINT64_MAX);
  piece.site = call.key;
  piece.since_ticks = call.record.began_ticks + call.record.duration_ticks;
  piece.is_allocators = call.record.inside_allocator != 0;
  pieces_[start] = piece;
  if (piece.is_allocators) return;
  profile::MappingSite& site = sites_[call.key];
  ++site.count;
  site.bytes += piece.end - start;
}

// A call is recorded after it has returned. By then another thread may have been given the same addresses, and have
// said so first: what was mapped after this call began is not what it unmapped.
void MappingTracker::unmap(uint64_t start, uint64_t end, uint64_t began_ticks) {
  if (start >= end) return;
  const auto last = split_at(end);
  for (auto piece = split_at(start); piece != last;) {
    // A call that took no measurable time is said to have taken one tick.
    piece = piece->second.since_ticks - 1 > began_ticks ? std::next(piece) : pieces_.erase(piece);
  }
}

void MappingTracker::protect(uint64_t start, uint64_t end, bool is_usable) {
  if (start >= end) return;
  const auto last = split_at(end);
  auto piece = split_at(start);
  for (auto changed = piece; changed != last; ++changed) changed->second.is_usable = is_usable;
  // Runtimes commit and protect a page at a time, and the pieces would pile up.
  if (piece != pieces_.begin()) --piece;
  while (piece != pieces_.end() && piece->first < end) {
    const auto next = std::next(piece);
    if (next != pieces_.end() && next->first == piece->second.end && next->second.site == piece->second.site &&
        next->second.since_ticks == piece->second.since_ticks && next->second.is_usable == piece->second.is_usable) {
      piece->second.end = next->second.end;
      pieces_.erase(next);
    } else {
      piece = next;
    }
  }
}

// Like a realloc, it takes the whole mapping over.
void MappingTracker::remap(const CallEvent& call) {
  constexpr uint64_t kKeepsOldAddresses = 4;  // MREMAP_DONTUNMAP
  const protocol::Word* arguments = call.record.arguments;
  Piece piece;
  if (const auto next = pieces_.upper_bound(arguments[0]);
      next != pieces_.begin() && std::prev(next)->second.end > arguments[0]) {
    piece = std::prev(next)->second;
  }
  if ((arguments[3] & kKeepsOldAddresses) == 0) {
    unmap(arguments[0], end_of(arguments[0], arguments[1]), call.record.began_ticks);
  }
  piece.end = end_of(call.record.result, arguments[2]);
  map(call, call.record.result, piece);
}

void MappingTracker::move_break(const CallEvent& call, uint64_t from, uint64_t to) {
  break_ = to;
  to > from ? map(call, from, {.end = to}) : unmap(to, from, UINT64_MAX);
}

void MappingTracker::reassign(uint64_t start, uint64_t end, profile::StackId stack) {
  const SiteKey key(Function::mmap, stack, 0);
  for (auto piece = split_at(start), last = split_at(end); piece != last; ++piece) {
    // The range counts as one mapping, however many pieces it has.
    if (piece->first == start && piece->second.site != key) {
      ++sites_[key].count;
      sites_[key].bytes += end - start;
    }
    piece->second.site = key;
  }
}

void MappingTracker::describe(profile::Process& process) const {
  std::map<SiteKey, profile::MappingSite> sites = sites_;
  for (const auto& [start, piece] : pieces_) {
    if (piece.is_allocators) continue;
    profile::MappingSite& site = sites[piece.site];
    (!piece.is_usable ? site.reserved_bytes
     : piece.is_file  ? site.file_bytes
                      : site.anonymous_bytes) += piece.end - start;
  }
  for (auto& [key, site] : sites) {
    site.key = key.describe();
    process.mapping_sites.push_back(site);
  }
}

}  // namespace tracelens::track
