// What one process has mapped with mmap, mremap and brk, by the site that mapped it.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "collector/track/call_tracker.h"

namespace tracelens::track {

class MappingTracker {
 public:
  // What is left of one mapping, or a part of it with its own protection.
  struct Piece {
    uint64_t end = 0;
    SiteKey site;
    uint64_t since_ticks = 0;  // When the call that mapped it returned.
    bool is_file = false;
    bool is_usable = true;
    bool is_allocators = false;  // The heap's blocks stand for it.
  };

  explicit MappingTracker(uint64_t page_bytes) : page_bytes_(page_bytes) {}

  // For a call of Group::mapping.
  void add(const CallEvent& call);
  // Gives what is mapped in this range now to another stack.
  void reassign(uint64_t start, uint64_t end, profile::StackId stack);
  void describe(profile::Process& process) const;

  const std::map<uint64_t, Piece>& pieces() const { return pieces_; }  // By start.
  // Calls `visit(start, end)` for each part of these pages that is in no piece.
  template <class Visit>
  void for_each_gap(uint64_t start, uint64_t bytes, Visit visit) const {
    const uint64_t end = end_of(start, bytes);
    for (auto piece = pieces_.lower_bound(start); piece != pieces_.end() && piece->first < end; ++piece) {
      visit(std::exchange(start, piece->second.end), piece->first);
    }
    if (start < end) visit(start, end);
  }
  // The program has moved the break from an unknown place, so some of the allocator's segment is its own.
  bool has_lost_break() const { return has_lost_break_; }

 private:
  using Position = std::map<uint64_t, Piece>::iterator;

  uint64_t end_of(uint64_t start, uint64_t bytes) const;
  Position split_at(uint64_t address);
  void map(const CallEvent& call, uint64_t start, Piece piece);
  void unmap(uint64_t start, uint64_t end, uint64_t began_ticks);
  void protect(uint64_t start, uint64_t end, bool is_usable);
  void remap(const CallEvent& call);
  void move_break(const CallEvent& call, uint64_t from, uint64_t to);

  uint64_t page_bytes_;
  std::map<uint64_t, Piece> pieces_;
  std::map<SiteKey, profile::MappingSite> sites_;
  std::optional<uint64_t> break_;
  bool has_lost_break_ = false;
};

}  // namespace tracelens::track
