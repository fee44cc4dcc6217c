#pragma once

#include "viewer/query/caveats.h"
#include "viewer/query/overview.h"
#include "viewer/report/report.h"

namespace tracelens::viewer {

// What one profile has of a site, or of all, added up over its processes.
struct Amounts {
  Heap heap;
  uint64_t calls = 0;
  uint64_t mapped_bytes = 0;  // Anonymous, and still mapped.

  uint64_t operator[](const Measure& measure) const;
  bool operator==(const Amounts&) const = default;
};

inline constexpr Measure kMapped{"mapped", "Mapped outside the heap", nullptr, true};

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

class Diff {
 public:
  Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing);
  Diff(const Diff&) = delete;
  Diff& operator=(const Diff&) = delete;

  const Query& old_query() const { return old_; }
  const Query& new_query() const { return new_; }
  const Change& totals() const { return totals_; }
  const std::vector<SiteChange>& changed_sites() const { return sites_; }
  // What both sides know.
  LeakDetail leak_detail() const { return leak_detail_; }
  bool knows(const Measure& by) const;
  bool knows_temporary() const { return saw_every_block(old_.profile()) && saw_every_block(new_.profile()); }
  // What a snapshot holds is its unfreed memory. For a whole run the peak says more.
  Measure natural_measure() const { return old_.profile().snapshot || new_.profile().snapshot ? kUnfreed : kPeak; }

 private:
  Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing,
       std::pair<Fingerprints, Fingerprints> prints);

  Query old_;
  Query new_;
  Change totals_;
  std::vector<SiteChange> sites_;
  LeakDetail leak_detail_ = LeakDetail::direct;
};

void write_text_diff(const Diff& diff, const Listing& listing, const Sink& sink);
void write_json_diff(const Diff& diff, const Listing& listing, const Sink& sink);

}  // namespace tracelens::viewer
