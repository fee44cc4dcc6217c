#include "viewer/query/query.h"

#include <tsl/robin_map.h>

#include <utility>

#include "collector/profile/groups.h"
#include "viewer/query/leaks.h"
#include "viewer/query/sort_by_identity.h"

namespace tracelens::viewer {
namespace {

CallFigures figures_of(const profile::CallSite& row) {
  return {row.count, row.total_ns, row.longest_ns, row.bytes, row.errors};
}

// Passes each row's figures, and then each leak's, with the key of its site.
template <class Visit>
void for_each_heap_figure(const Process& process, Visit visit) {
  const profile::HeapSites& sites = process.heap_sites;
  for (size_t row = 0; row < sites.size(); ++row) visit(sites.key(row), heap_of(sites[row]));
  for (const auto& [site, leaks] : leaks_by_site(process)) visit(sites.key(site), leaks);
}

// Finds a site's `process` and `processes`. Expects the amounts of one process together.
class Shares {
 public:
  void add(Site& site, uint32_t process, uint64_t amount) {
    if (amount == 0) return;
    if (std::exchange(process_, process) != process) {
      site.processes = most_ == 0 ? 1 : site.processes + 1;
      share_ = 0;
    }
    share_ += amount;
    if (share_ > most_) site.process = process;
    most_ = std::max(most_, share_);
  }

 private:
  uint32_t process_ = UINT32_MAX;
  uint64_t share_ = 0;
  uint64_t most_ = 0;
};

void merge_equal_stacks(std::vector<WeightedStack>& stacks) {
  sort_by_identity(stacks);
  size_t kept = 0;
  for (const WeightedStack& stack : stacks) {
    if (kept > 0 && stacks[kept - 1].identity == stack.identity) {
      stacks[kept - 1].weight += stack.weight;
    } else {
      stacks[kept++] = stack;
    }
  }
  stacks.resize(kept);
}

// The call of pthread_create in which a block was allocated.
profile::SiteKey creating_call(const Profile& profile, profile::SiteKey block) {
  for (StackId stack = block.stack; stack != StackId::empty; stack = profile[stack].parent) {
    const profile::StringId function = physical_frame(profile, stack).function;
    if (profile[function].find("pthread_create") != std::string::npos)
      return {function, profile[stack].parent, block.thread};
  }
  return block;
}

uint64_t share_of(const profile::MappingSite& row) { return row.anonymous_bytes + row.file_bytes; }
uint64_t share_of(const profile::OpenDescriptor& /*row*/) { return 1; }
uint64_t share_of(const auto& row) { return row.count; }

}  // namespace

template <class Merged>
class Query::Merger {
 public:
  explicit Merger(const Query& query, size_t expected = 0) : query_(query) {
    places_.max_load_factor(0.7F);
    places_.reserve(expected);
    sites_.reserve(expected);
  }

  Merged& find(const Site& site) { return sites_[place(site)]; }

  // Also credits the site's process with an amount.
  Merged& find(const Site& site, uint64_t amount) {
    const size_t position = place(site);
    shares_.resize(sites_.size());
    shares_[position].add(sites_[position], site.process, amount);
    return sites_[position];
  }

  std::vector<Merged> take() { return std::move(sites_); }

 private:
  size_t place(const Site& site) {
    const auto [found, is_new] = places_.try_emplace(query_.identity(site), sites_.size());
    if (is_new) sites_.push_back(Merged{site});
    return found->second;
  }

  const Query& query_;
  tsl::robin_map<uint64_t, uint32_t> places_;
  std::vector<Shares> shares_;
  std::vector<Merged> sites_;
};

Query::Query(const Profile& profile, const Narrowing& narrowing, Fingerprints fingerprints,
             std::vector<uint64_t> group_keys)
    : profile_(profile),
      selection_(profile, narrowing),
      prints_(std::move(fingerprints)),
      leads_(profile, narrowing.wrappers),
      group_keys_(std::move(group_keys)) {}

const Owners& Query::owners() const { return owners_ ? *owners_ : owners_.emplace(profile_); }

uint64_t Query::group_identity(StackId stack) const {
  if (group_keys_.empty()) {
    const profile::FrameGroups groups(profile_);
    for (const FrameId frame : grouping() == Grouping::function ? groups.function : groups.line) {
      group_keys_.push_back(index(frame));
    }
  }
  return hash_pair(group_keys_[index(leads_[stack])], static_cast<uint64_t>(owners().group_owner(stack)));
}

bool Query::in_thread(uint32_t process, const profile::SiteKey& key) const {
  return !narrows_threads() || selection_.has_thread(profile_.processes[process].threads[key.thread]);
}

bool Query::keeps(uint32_t process, const profile::SiteKey& key) const {
  return selection_.matches(key.function, key.stack) && in_thread(process, key);
}

Heap Query::totals(uint32_t process) const {
  if (!narrows_threads()) return heap_totals(profile_.processes[process]);
  Heap sum;
  for (const Heap& thread : thread_totals(process)) sum += thread;
  return sum;
}

uint64_t Query::frees(uint32_t process) const {
  if (!narrows_threads()) return profile_.processes[process].totals.frees;
  const Heap heap = totals(process);
  return heap.count - std::min(heap.count, heap.unfreed_blocks);
}

uint64_t Query::unmatched_frees(uint32_t process) const {
  if (!narrows_threads()) return profile_.processes[process].totals.unmatched_frees;
  uint64_t sum = 0;
  for (const auto& row : profile_.processes[process].bad_frees) sum += in_thread(process, row.key) ? row.count : 0;
  return sum;
}

std::vector<Heap> Query::thread_totals(uint32_t process) const {
  std::vector<Heap> threads(profile_.processes[process].threads.size());
  for_each_heap_figure(profile_.processes[process], [&](const profile::SiteKey& key, const Heap& figures) {
    if (in_thread(process, key)) threads[key.thread] += figures;
  });
  return threads;
}

std::array<Heap, kOwnerKeys.size()> Query::owner_totals(uint32_t process, const Owners& owners) const {
  std::array<Heap, kOwnerKeys.size()> shares;
  for_each_heap_figure(profile_.processes[process], [&](const profile::SiteKey& key, const Heap& figures) {
    if (in_thread(process, key)) shares.at(static_cast<size_t>(owners[key.stack])) += figures;
  });
  return shares;
}

std::map<std::string, CallFigures> Query::call_totals(Processes processes) const {
  std::map<std::string, CallFigures> totals;
  for (const uint32_t process : processes) {
    for (const profile::CallSite& row : profile_.processes[process].call_sites) {
      if (in_thread(process, row.key)) totals[profile_[row.key.function]] += figures_of(row);
    }
  }
  return totals;
}

std::vector<HeapSite> Query::heap_entries_of(uint32_t process, bool as_groups) const {
  Merger<HeapSite> merger(*this, as_groups ? 0 : profile_.processes[process].heap_sites.size());
  for_each_heap_figure(profile_.processes[process], [&](const profile::SiteKey& key, const Heap& figures) {
    if (keeps(process, key)) merger.find({key.function, key.stack, process, 1, as_groups}) += figures;
  });
  return merger.take();
}

std::vector<HeapSite> Query::heap_sites(Processes processes, Peaks peaks) const {
  return heap_entries(processes, peaks, false);
}

std::vector<HeapSite> Query::heap_groups(Processes processes, Peaks peaks) const {
  return heap_entries(processes, peaks, grouping() != Grouping::stack);
}

std::vector<HeapSite> Query::heap_entries(Processes processes, Peaks peaks, bool as_groups) const {
  const auto allocates = [&](uint32_t process) { return !profile_.processes[process].heap_sites.empty(); };
  if (std::ranges::count_if(processes, allocates) == 1)
    return heap_entries_of(*std::ranges::find_if(processes, allocates), as_groups);
  Merger<HeapSite> merger(*this);
  for (const uint32_t process : processes) {
    for (const HeapSite& site : heap_entries_of(process, as_groups)) {
      HeapSite& merged = merger.find(site);
      const uint64_t earlier_peak = merged.peak_bytes;
      merged += site;
      if (peaks == Peaks::highest) merged.peak_bytes = std::max(earlier_peak, site.peak_bytes);
    }
  }
  return merger.take();
}

std::vector<SiteDetails> Query::details(Processes processes, const std::vector<uint64_t>& identities, const Measure& by,
                                        Zeros zeros) const {
  std::vector<SiteDetails> details(identities.size());
  if (identities.empty()) return details;
  tsl::robin_map<uint64_t, SiteDetails*> wanted;
  for (size_t at = 0; at < identities.size(); ++at) wanted[identities[at]] = &details[at];
  for (const uint32_t position : processes) {
    const Process& process = profile_.processes[position];
    const auto find = [&](const profile::SiteKey& key) {
      const auto found = wanted.find(identity({key.function, key.stack, position, 1, grouping() != Grouping::stack}));
      return found != wanted.end() && keeps(position, key) ? found->second : nullptr;
    };
    for_each_heap_figure(process, [&](const profile::SiteKey& key, const Heap& figures) {
      SiteDetails* whole = zeros == Zeros::listed || by.is_in(figures) ? find(key) : nullptr;
      if (whole == nullptr) return;
      const uint64_t weight = std::max<uint64_t>(figures.*by.member, by.is_in(figures) ? 1 : 0);
      whole->stacks.push_back({identity({key.function, key.stack}), weight, key.function, key.stack});
    });
    const auto add_churn = [&](const auto& row) {
      if (SiteDetails* whole = find(process.heap_sites.key(row.site))) whole->churn.add(row);
    };
    std::ranges::for_each(process.spreads, add_churn);
    std::ranges::for_each(process.resizes, add_churn);
  }
  for (SiteDetails& whole : details) merge_equal_stacks(whole.stacks);
  return details;
}

void Query::attribute(const std::vector<Site*>& sites, const Measure& by) const {
  if (processes().size() < 2 || sites.empty() || by.member == nullptr) return;
  tsl::robin_map<uint64_t, std::pair<Site*, Shares>> wanted;
  for (Site* site : sites) {
    site->processes = 0;
    wanted.try_emplace(identity(*site), site, Shares());
  }
  for (const uint32_t process : processes()) {
    for_each_heap_figure(profile_.processes[process], [&](const profile::SiteKey& key, const Heap& figures) {
      // A leaked block can have no bytes.
      const uint64_t amount = std::max<uint64_t>(figures.*by.member, by.is_leak() && figures.*by.blocks > 0 ? 1 : 0);
      if (amount == 0 || !keeps(process, key)) return;
      auto found = wanted.find(identity({key.function, key.stack, process, 1, sites.front()->is_group}));
      if (found != wanted.end()) found.value().second.add(*found->second.first, process, amount);
    });
  }
}

template <class Merged, class Row, class Add>
std::vector<Merged> Query::merge(Processes processes, std::vector<Row> Process::*table, Add add) const {
  Merger<Merged> merger(*this);
  for (const uint32_t process : processes) {
    for (const Row& row : profile_.processes[process].*table) {
      if (keeps(process, row.key)) add(merger.find({row.key.function, row.key.stack, process}, share_of(row)), row);
    }
  }
  return merger.take();
}

std::vector<CallSite> Query::call_sites(Processes processes) const {
  return merge<CallSite>(processes, &Process::call_sites, [](CallSite& site, auto& row) { site += figures_of(row); });
}

std::vector<MappingSite> Query::mapping_sites(Processes processes) const {
  return merge<MappingSite>(processes, &Process::mapping_sites, [](MappingSite& site, auto& row) {
    site.count += row.count;
    site.bytes += row.bytes;
    site.anonymous_bytes += row.anonymous_bytes;
    site.file_bytes += row.file_bytes;
    site.reserved_bytes += row.reserved_bytes;
  });
}

std::vector<ThreadStackSite> Query::thread_stacks(Processes processes) const {
  Merger<ThreadStackSite> merger(*this);
  for (const uint32_t position : processes) {
    const Process& process = profile_.processes[position];
    if (!process.thread_stacks) continue;
    for (const profile::ThreadStacks& row : *process.thread_stacks) {
      const profile::SiteKey key =
          row.site ? creating_call(profile_, process.heap_sites.key(*row.site)) : profile::SiteKey{};
      if (row.site ? !keeps(position, key) : narrows_threads() || !selection_.narrowing().match.empty()) continue;
      merger.find({key.function, key.stack, position}, row.count) += {row.count, row.mapped_bytes, row.resident_bytes};
    }
  }
  return merger.take();
}

std::vector<BadFreeSite> Query::bad_frees(Processes processes) const {
  return merge<BadFreeSite>(processes, &Process::bad_frees, [](BadFreeSite& site, auto& row) {
    if (site.count == 0) site.first_address = row.first_address;
    site.count += row.count;
  });
}

std::vector<DescriptorSite> Query::open_descriptors(Processes processes) const {
  return merge<DescriptorSite>(processes, &Process::open_descriptors,
                               [](DescriptorSite& site, auto& row) { site.descriptors.push_back(&row); });
}

std::vector<ManagedSite> Query::managed_sites(Processes processes) const {
  if (narrows_threads()) return {};  // The samples name no thread.
  Merger<ManagedSite> merger(*this);
  for (const uint32_t process : processes) {
    for (const profile::ManagedSite& row : profile_.processes[process].managed_sites) {
      if (!selection_.matches(row.type, row.stack)) continue;
      ManagedSite& site = merger.find({row.type, row.stack, process}, row.bytes);
      site.samples += row.samples;
      site.bytes += row.bytes;
    }
  }
  return merger.take();
}

}  // namespace tracelens::viewer
