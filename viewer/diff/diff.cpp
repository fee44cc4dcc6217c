#include "viewer/diff/diff.h"

#include <tsl/robin_map.h>

#include "viewer/diff/matching.h"

namespace tracelens::viewer {
namespace {

// A pattern that meant functions on one side and files on the other would make unchanged sites come and go.
Narrowing for_both(const Profile& old_profile, const Profile& new_profile, Narrowing narrowing) {
  const std::string& match = narrowing.match;
  narrowing.only_functions =
      !match.empty() && (names_function(old_profile, match) || names_function(new_profile, match));
  return narrowing;
}

}  // namespace

uint64_t Amounts::operator[](const Measure& measure) const {
  if (measure.member != nullptr) return heap.*measure.member;
  return measure.is_size ? mapped_bytes : calls;
}

Diff::Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing)
    : Diff(old_profile, new_profile, for_both(old_profile, new_profile, narrowing),
           matching_fingerprints(old_profile, new_profile)) {}

Diff::Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing,
           std::pair<Fingerprints, Fingerprints> prints)
    : old_(old_profile, narrowing, std::move(prints.first)), new_(new_profile, narrowing, std::move(prints.second)) {
  tsl::robin_map<uint64_t, size_t> places;
  const auto add = [&](const Query& query, Amounts Change::*side) {
    const auto find = [&](const Site& site) -> Amounts& {
      const auto [found, is_new] = places.try_emplace(query.identity(site), sites_.size());
      if (is_new) sites_.push_back({{}, &query, site});
      return sites_[found->second].*side;
    };
    for (const HeapSite& site : query.heap_sites(query.processes())) find(site).heap += site;
    for (const CallSite& site : query.call_sites(query.processes())) find(site).calls += site.count;
    for (const MappingSite& site : query.mapping_sites(query.processes()))
      find(site).mapped_bytes += site.anonymous_bytes;

    Overview overview;
    Amounts& totals = totals_.*side;
    for (const uint32_t process : query.processes()) {
      overview.add(query.process(process), query.totals(process));
      for (const auto& row : query.process(process).call_sites) totals.calls += row.count;
      for (const auto& row : query.process(process).mapping_sites) totals.mapped_bytes += row.anonymous_bytes;
    }
    totals.heap = overview.heap;
    if (!overview.tells_direct_leaks) leak_detail_ = std::min(leak_detail_, LeakDetail::total);
    if (!overview.knows_leaks()) leak_detail_ = LeakDetail::none;
  };
  add(new_, &Change::after);
  add(old_, &Change::before);

  // What only one side could have found is no change.
  for (SiteChange& change : sites_) {
    for (Heap* heap : {&change.before.heap, &change.after.heap}) {
      for (const HeapField& field : kHeapFields) {
        if (field.needs > leak_detail_) heap->*field.member = 0;
      }
      if (!knows_temporary()) heap->temporary = 0;
    }
  }
  std::erase_if(sites_, [](const Change& change) { return change.before == change.after; });
}

bool Diff::knows(const Measure& by) const {
  if (by == kTemporary) return knows_temporary();
  return !by.is_leak() || leak_detail_ >= (by == kDirect ? LeakDetail::direct : LeakDetail::total);
}

}  // namespace tracelens::viewer
