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

  uint64_t operator[](const Measure& measure) const {
    return measure.member != nullptr ? heap.*measure.member : outside_heap(measure);
  }
  uint64_t outside_heap(const Measure& measure) const;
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
    const auto gap = [&](uint64_t Amounts::*figure) {
      return std::max(before.*figure, after.*figure) - std::min(before.*figure, after.*figure);
    };
    return std::array{size(by),     size(kUnfreed), size(kPeak),         gap(&Amounts::mapped_bytes),
                      size(kBytes), size(kCount),   gap(&Amounts::calls)};
  }
};

struct ListedChange : SiteChange {
  // For a group, the stacks of `query` that changed as it did, by how much. The first is that of `site`.
  std::vector<WeightedStack> stacks;
};

// The heap's sites are grouped as the narrowing says.
class Diff {
 public:
  // No list will be asked for more than `limit` entries (0: any number).
  Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing, size_t limit = 0);
  Diff(const Diff&) = delete;
  Diff& operator=(const Diff&) = delete;

  const Query& old_query() const { return old_; }
  const Query& new_query() const { return new_; }
  const Change& totals() const { return totals_; }
  // These include the largest changes by each figure, up to the limit.
  const std::vector<SiteChange>& changed_sites() const { return sites_; }
  // Of all the changes, those of one figure, of any figure of the heap, and of any at all.
  size_t count(const Measure& by) const;
  size_t heap_count() const { return heap_count_; }
  size_t count() const { return count_; }
  // The `limit` (0: all) whose figure changed most.
  std::vector<ListedChange> largest_changes(const Measure& by, size_t limit) const;
  // What both sides know.
  LeakDetail leak_detail() const { return leak_detail_; }
  bool knows(const Measure& by) const;
  bool knows_temporary() const { return saw_every_block(old_.profile()) && saw_every_block(new_.profile()); }
  // What a snapshot holds is its unfreed memory. For a whole run the peak says more.
  Measure natural_measure() const { return old_.profile().snapshot || new_.profile().snapshot ? kUnfreed : kPeak; }

 private:
  Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing, size_t limit,
       const std::array<Matching, 2>& matchings);

  void add_totals(const Query& query, Amounts& totals);
  void add_heap_changes(size_t limit);
  void add_other_changes();
  void find_changed_stacks(std::vector<ListedChange>& changes, const Measure& by) const;

  Query old_;
  Query new_;
  Change totals_;
  std::vector<SiteChange> sites_;
  std::array<size_t, kMeasures.size()> heap_counts_{};
  size_t heap_count_ = 0;
  size_t count_ = 0;
  LeakDetail leak_detail_ = LeakDetail::direct;
  bool knows_thread_stacks_ = true;
};

// The sum over the selected processes that did not end in exec. None unless it is known for each.
std::optional<profile::RssSplit> resident_memory(const Query& query);

void write_text_diff(const Diff& diff, const Listing& listing, const Sink& sink);
void write_json_diff(const Diff& diff, const Listing& listing, const Sink& sink);

}  // namespace tracelens::viewer
