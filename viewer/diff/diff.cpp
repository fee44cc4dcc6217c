#include "viewer/diff/diff.h"

#include <tsl/robin_map.h>

namespace tracelens::viewer {
namespace {

// A pattern that meant functions on one side and files on the other would make unchanged sites come and go.
Narrowing for_both(const Profile& old_profile, const Profile& new_profile, Narrowing narrowing) {
  const std::string& match = narrowing.match;
  narrowing.only_functions =
      !match.empty() && (names_function(old_profile, match) || names_function(new_profile, match));
  return narrowing;
}

Query matching_query(const Profile& profile, const Narrowing& narrowing, const Matching& matching) {
  const FrameKeys& keys = narrowing.grouping == Grouping::stack ? matching.by_function : matching.by_line;
  const auto key_of = [&](const Frame& frame) { return keys[static_cast<size_t>(&frame - profile.frames.data())]; };
  return {profile, narrowing, Fingerprints(profile, key_of),
          narrowing.grouping == Grouping::line ? matching.by_line : matching.by_function};
}

// The stacks that have more of a figure in `more` than in `less`, by how much. The largest is first.
std::vector<HeapSite> excess_of(const Query& query, const SiteDetails& more, const Query& other,
                                const SiteDetails& less, const Measure& by) {
  tsl::robin_map<uint64_t, uint64_t> amounts;
  for (const HeapSite& site : less.stacks) amounts[other.identity(site)] += site.*by.member;
  std::vector<HeapSite> excess;
  for (const HeapSite& site : more.stacks) {
    const auto found = amounts.find(query.identity(site));
    const uint64_t base = found == amounts.end() ? 0 : found->second;
    if (site.*by.member > base) excess.emplace_back(site).*by.member -= base;
  }
  std::ranges::stable_sort(excess, std::greater(), [&](const HeapSite& site) { return site.*by.member; });
  return excess;
}

}  // namespace

uint64_t Amounts::operator[](const Measure& measure) const {
  if (measure.member != nullptr) return heap.*measure.member;
  if (!measure.is_size) return calls;
  return measure == kMapped ? mapped_bytes : measure == kMappedFiles ? mapped_file_bytes : stacks.resident_bytes;
}

Diff::Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing)
    : Diff(old_profile, new_profile, for_both(old_profile, new_profile, narrowing),
           match_frames(old_profile, new_profile)) {}

Diff::Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing,
           const std::array<Matching, 2>& matchings)
    : old_(matching_query(old_profile, narrowing, matchings[0])),
      new_(matching_query(new_profile, narrowing, matchings[1])) {
  tsl::robin_map<uint64_t, size_t> places;
  const auto add = [&](const Query& query, Amounts Change::*side) {
    const auto find = [&](const Site& site) -> Amounts& {
      const auto [found, is_new] = places.try_emplace(query.identity(site), sites_.size());
      if (is_new) sites_.push_back({{}, &query, site});
      return sites_[found->second].*side;
    };
    for (const HeapSite& site : query.heap_groups(query.processes())) find(site).heap += site;
    for (const CallSite& site : query.call_sites(query.processes())) find(site).calls += site.count;
    for (const MappingSite& site : query.mapping_sites(query.processes())) {
      find(site).mapped_bytes += site.anonymous_bytes;
      find(site).mapped_file_bytes += site.file_bytes;
    }
    for (const ThreadStackSite& site : query.thread_stacks(query.processes())) find(site).stacks += site;

    Overview overview;
    Amounts& totals = totals_.*side;
    for (const uint32_t process : query.processes()) {
      overview.add(query.process(process), query.totals(process));
      for (const auto& row : query.process(process).call_sites) totals.calls += row.count;
      for (const auto& row : query.process(process).mapping_sites) {
        totals.mapped_bytes += row.anonymous_bytes;
        totals.mapped_file_bytes += row.file_bytes;
      }
      const auto& stacks = query.process(process).thread_stacks;
      knows_thread_stacks_ &= stacks.has_value() || query.process(process).ending == profile::Ending::exec;
      for (const auto& row : stacks.value_or(std::vector<profile::ThreadStacks>())) {
        totals.stacks += {row.count, row.mapped_bytes, row.resident_bytes};
      }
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
    if (!knows_thread_stacks_) change.before.stacks = change.after.stacks = {};
  }
  std::erase_if(sites_, [](const Change& change) { return change.before == change.after; });
}

void Diff::find_changed_stacks(std::vector<ListedChange>& changes, const Measure& by) const {
  std::vector<ListedChange*> groups;
  std::vector<uint64_t> identities;
  for (ListedChange& change : changes) {
    if (!change.site.is_group) continue;
    groups.push_back(&change);
    identities.push_back(change.query->identity(change.site));
  }
  const std::vector<SiteDetails> before = old_.details(old_.processes(), identities, true);
  const std::vector<SiteDetails> after = new_.details(new_.processes(), identities, true);
  for (size_t at = 0; at < groups.size(); ++at) {
    ListedChange& change = *groups[at];
    const bool grew = change.after[by] > change.before[by];
    const std::vector<HeapSite> excess =
        grew ? excess_of(new_, after[at], old_, before[at], by) : excess_of(old_, before[at], new_, after[at], by);
    if (excess.empty()) continue;
    // A line is shown as the new profile has it, if it has it.
    const bool is_in_new = !grew && !after[at].stacks.empty();
    if (is_in_new && before[at].stacks.size() == 1 && after[at].stacks.size() == 1) continue;
    change.query = grew ? &new_ : &old_;
    change.site = {excess.front().function, excess.front().stack, excess.front().process, 1, true};
    for (const HeapSite& site : excess) change.stacks.push_back({site.stack, site.*by.member});
  }
}

std::vector<ListedChange> Diff::largest_changes(const Measure& by, size_t limit) const {
  std::vector<ListedChange> listed;
  for (const SiteChange* change : top(sites_, limit, [&](const SiteChange& site) { return site.rank(by); })) {
    listed.push_back({*change});
  }
  if (by.member == nullptr) return listed;
  find_changed_stacks(listed, by);
  for (const Query* query : {&old_, &new_}) {
    std::vector<Site*> sites;
    for (ListedChange& change : listed) {
      if (change.query == query && change.size(by) > 0) sites.push_back(&change.site);
    }
    query->attribute(sites, by);
  }
  return listed;
}

std::optional<profile::RssSplit> resident_memory(const Query& query) {
  std::optional<profile::RssSplit> sum;
  for (const uint32_t position : query.processes()) {
    const Process& process = query.process(position);
    if (process.ending == profile::Ending::exec) continue;
    if (!process.rss) return std::nullopt;
    if (!sum) sum.emplace();
    sum->total_bytes += process.rss->total_bytes;
    for (const RssPart& part : kRssParts) (*sum).*part.member += (*process.rss).*part.member;
  }
  return sum;
}

bool Diff::knows(const Measure& by) const {
  if (by == kThreadStacks) return knows_thread_stacks_;
  if (by == kTemporary) return knows_temporary();
  return !by.is_leak() || leak_detail_ >= (by == kDirect ? LeakDetail::direct : LeakDetail::total);
}

}  // namespace tracelens::viewer
