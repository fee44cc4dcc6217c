#pragma once

#include "viewer/diff/matching.h"
#include "viewer/query/callers.h"
#include "viewer/query/caveats.h"
#include "viewer/query/overview.h"
#include "viewer/report/report.h"

namespace tracelens::viewer {

// What one profile has of a site, or of all, added up over its processes.
struct Amounts {
  Heap heap;
  uint64_t calls = 0;
  uint64_t mapped_bytes = 0;  // Anonymous, and still mapped.
  uint64_t mapped_file_bytes = 0;
  StackFigures stacks;  // Of threads.

  uint64_t operator[](const Measure& measure) const;
  bool operator==(const Amounts&) const = default;
};

inline constexpr Measure kMapped{"mapped", "Mapped outside the heap", nullptr, true};
inline constexpr Measure kMappedFiles{"mapped_files", "Mapped files", nullptr, true};
inline constexpr Measure kThreadStacks{"thread_stacks", "Thread stacks", nullptr, true};

struct Change {
  Amounts before;
  Amounts after;

  uint64_t size(const Measure& by) const { return std::max(before[by], after[by]) - std::min(before[by], after[by]); }
};

struct SiteChange : Change {
  const Query* query = nullptr;  // The profile that `site` is of: the new one, if it is in both.
  Site site;

  auto rank(const Measure& by) const {
    return std::array{size(by), size(kUnfreed), size(kPeak), size(kMapped), size(kBytes), size(kCount), size(kCalls)};
  }
};

struct ListedChange : SiteChange {
  // For a group, the stacks of `query` that changed as it did, by how much. The first is that of `site`.
  std::vector<WeightedStack> stacks;
};

// The heap's sites are grouped as the narrowing says.
class Diff {
 public:
  Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing);
  Diff(const Diff&) = delete;
  Diff& operator=(const Diff&) = delete;

  const Query& old_query() const { return old_; }
  const Query& new_query() const { return new_; }
  const Change& totals() const { return totals_; }
  const std::vector<SiteChange>& changed_sites() const { return sites_; }
  // The `limit` (0: all) that changed most by a figure.
  std::vector<ListedChange> largest_changes(const Measure& by, size_t limit) const;
  // What both sides know.
  LeakDetail leak_detail() const { return leak_detail_; }
  bool knows(const Measure& by) const;
  bool knows_temporary() const { return saw_every_block(old_.profile()) && saw_every_block(new_.profile()); }
  // What a snapshot holds is its unfreed memory. For a whole run the peak says more.
  Measure natural_measure() const { return old_.profile().snapshot || new_.profile().snapshot ? kUnfreed : kPeak; }

 private:
  Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing,
       const std::array<Matching, 2>& matchings);

  void find_changed_stacks(std::vector<ListedChange>& changes, const Measure& by) const;

  Query old_;
  Query new_;
  Change totals_;
  std::vector<SiteChange> sites_;
  LeakDetail leak_detail_ = LeakDetail::direct;
  bool knows_thread_stacks_ = true;
};

// The sum over the selected processes that did not end in exec. None unless it is known for each.
std::optional<profile::RssSplit> resident_memory(const Query& query);

void write_text_diff(const Diff& diff, const Listing& listing, const Sink& sink);
void write_json_diff(const Diff& diff, const Listing& listing, const Sink& sink);

}  // namespace tracelens::viewer
