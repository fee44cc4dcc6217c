#pragma once

#include <span>

#include "viewer/query/churn.h"
#include "viewer/query/leads.h"
#include "viewer/query/owners.h"
#include "viewer/query/selection.h"
#include "viewer/query/sites.h"

namespace tracelens::viewer {

// Processes peak at different times, so a site in several has no one peak.
enum class Peaks : uint8_t { highest, added };

// What there is to a heap site or a group besides its figures.
struct SiteDetails {
  std::vector<WeightedStack> stacks;  // The sites that it is made of, in the order of their identities.
  Churn churn;
};

// Whether the sites that have none of a figure are wanted too.
enum class Zeros : uint8_t { left_out, listed };

// Answers about the selected part of a profile. Each list holds the sites of the processes given, in which those with
// the same function and fingerprint are one.
class Query {
 public:
  using Processes = std::span<const uint32_t>;

  // `group_keys` has a number for each frame, and sites whose leads have the same one are a group. If it is empty,
  // they follow from the narrowing.
  Query(const Profile& profile, const Narrowing& narrowing, Fingerprints fingerprints,
        std::vector<uint64_t> group_keys = {});
  Query(const Profile& profile, const Narrowing& narrowing)
      : Query(profile, narrowing, Fingerprints::by_line(profile)) {}

  const Profile& profile() const { return profile_; }
  const Selection& selection() const { return selection_; }
  const std::vector<uint32_t>& processes() const { return selection_.processes(); }
  const Process& process(uint32_t position) const { return profile_.processes[position]; }
  const Leads& leads() const { return leads_; }
  const Owners& owners() const;
  Grouping grouping() const { return selection_.narrowing().grouping; }
  uint64_t identity(const Site& site) const {
    return site.is_group ? group_identity(site.stack) : hash_pair(prints_[site.stack], function_hash(site.function));
  }

  // Whether a row is selected.
  bool keeps(uint32_t process, const profile::SiteKey& key) const;

  // These follow the choice of threads, but not the pattern.
  Heap totals(uint32_t process) const;
  uint64_t frees(uint32_t process) const;
  uint64_t unmatched_frees(uint32_t process) const;
  std::vector<Heap> thread_totals(uint32_t process) const;
  std::array<Heap, kOwnerKeys.size()> owner_totals(uint32_t process, const Owners& owners) const;
  std::map<std::string, CallFigures> call_totals(Processes processes) const;

  std::vector<HeapSite> heap_sites(Processes processes, Peaks peaks = Peaks::added) const;
  // As the narrowing groups them. A group has the function and the stack of any one of its sites.
  std::vector<HeapSite> heap_groups(Processes processes, Peaks peaks = Peaks::added) const;
  // For the identities of some distinct results of heap_groups(). It takes a pass over all sites.
  std::vector<SiteDetails> details(Processes processes, const std::vector<uint64_t>& identities, const Measure& by,
                                   Zeros zeros) const;
  // Sets `process` and `processes` of distinct heap sites by one figure. `processes` is 0 if none has any of it.
  void attribute(const std::vector<Site*>& sites, const Measure& by) const;
  std::vector<CallSite> call_sites(Processes processes) const;
  std::vector<MappingSite> mapping_sites(Processes processes) const;
  std::vector<ThreadStackSite> thread_stacks(Processes processes) const;
  std::vector<BadFreeSite> bad_frees(Processes processes) const;
  std::vector<DescriptorSite> open_descriptors(Processes processes) const;
  std::vector<ManagedSite> managed_sites(Processes processes) const;

 private:
  template <class Merged>
  class Merger;

  bool narrows_threads() const { return !selection_.narrowing().thread.empty(); }
  bool in_thread(uint32_t process, const profile::SiteKey& key) const;
  uint64_t function_hash(profile::StringId function) const {
    uint64_t& hash = function_hashes_[index(function)];
    return hash != 0 ? hash : hash = hash_text(profile_[function]);
  }
  uint64_t group_identity(StackId stack) const;
  std::vector<HeapSite> heap_entries(Processes processes, Peaks peaks, bool as_groups) const;
  std::vector<HeapSite> heap_entries_of(uint32_t process, bool as_groups) const;
  template <class Merged, class Row, class Add>
  std::vector<Merged> merge(Processes processes, std::vector<Row> Process::*table, Add add) const;

  const Profile& profile_;
  Selection selection_;
  Fingerprints prints_;
  Leads leads_;
  mutable std::vector<uint64_t> group_keys_;  // These three are worked out when they are first needed.
  mutable std::vector<uint64_t> function_hashes_ = std::vector<uint64_t>(profile_.strings.size());
  mutable std::optional<Owners> owners_;
};

}  // namespace tracelens::viewer
