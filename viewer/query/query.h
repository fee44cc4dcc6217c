#pragma once

#include <span>

#include "viewer/query/owners.h"
#include "viewer/query/selection.h"
#include "viewer/query/sites.h"

namespace tracelens::viewer {

// Processes peak at different times, so a site in several has no one peak.
enum class Peaks : uint8_t { highest, added };

// Answers about the selected part of a profile. Each list holds the sites of the processes given, in which those with
// the same function and fingerprint are one.
class Query {
 public:
  using Processes = std::span<const uint32_t>;

  Query(const Profile& profile, const Narrowing& narrowing, Fingerprints fingerprints);
  Query(const Profile& profile, const Narrowing& narrowing)
      : Query(profile, narrowing, Fingerprints::by_line(profile)) {}

  const Profile& profile() const { return profile_; }
  const Selection& selection() const { return selection_; }
  const std::vector<uint32_t>& processes() const { return selection_.processes(); }
  const Process& process(uint32_t position) const { return profile_.processes[position]; }
  uint64_t identity(const Site& site) const {
    return hash_pair(prints_[site.stack], hash_text(profile_[site.function]));
  }

  // These follow the choice of threads, but not the pattern.
  Heap totals(uint32_t process) const;
  uint64_t frees(uint32_t process) const;
  uint64_t unmatched_frees(uint32_t process) const;
  std::vector<Heap> thread_totals(uint32_t process) const;
  std::array<Heap, kOwnerKeys.size()> owner_totals(uint32_t process, const Owners& owners) const;
  std::map<std::string, CallFigures> call_totals(Processes processes) const;

  std::vector<HeapSite> heap_sites(Processes processes, Peaks peaks = Peaks::added) const;
  // Sets `process` and `processes` of distinct heap sites by one figure. `processes` is 0 if none has any of it.
  void attribute(const std::vector<Site*>& sites, const Measure& by) const;
  std::vector<CallSite> call_sites(Processes processes) const;
  std::vector<MappingSite> mapping_sites(Processes processes) const;
  std::vector<BadFreeSite> bad_frees(Processes processes) const;
  std::vector<DescriptorSite> open_descriptors(Processes processes) const;
  std::vector<ManagedSite> managed_sites(Processes processes) const;

 private:
  template <class Merged>
  class Merger;

  bool narrows_threads() const { return !selection_.narrowing().thread.empty(); }
  bool in_thread(uint32_t process, const profile::SiteKey& key) const;
  bool keeps(uint32_t process, const profile::SiteKey& key) const;
  std::vector<HeapSite> heap_sites_of(uint32_t process) const;
  template <class Merged, class Row, class Add>
  std::vector<Merged> merge(Processes processes, std::vector<Row> Process::*table, Add add) const;

  const Profile& profile_;
  Selection selection_;
  Fingerprints prints_;
};

}  // namespace tracelens::viewer
