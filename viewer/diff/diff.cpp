#include "viewer/diff/diff.h"

#include <tsl/robin_map.h>

#include <queue>

#include "viewer/diff/heap_join.h"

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

// The stacks that weigh more in `more` than in `less`, by how much.
std::vector<WeightedStack> excess_of(std::vector<WeightedStack> more, const std::vector<WeightedStack>& less) {
  auto other = less.begin();
  for (WeightedStack& stack : more) {
    while (other != less.end() && other->identity < stack.identity) ++other;
    if (other != less.end() && other->identity == stack.identity) stack.weight -= std::min(stack.weight, other->weight);
  }
  std::erase_if(more, [](const WeightedStack& stack) { return stack.weight == 0; });
  lead_with_heaviest(more);
  return more;
}

// Tells whether a rank is among the highest so far. Few are, so what is kept on its word stays small.
class HighestRanks {
 public:
  using Rank = decltype(SiteChange().rank(kPeak));

  bool admit(const Rank& rank, size_t limit) {
    if (ranks_.size() == limit && rank <= ranks_.top()) return false;
    if (ranks_.size() == limit) ranks_.pop();
    ranks_.push(rank);
    return true;
  }

 private:
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> ranks_;
};

}  // namespace

uint64_t Amounts::outside_heap(const Measure& measure) const {
  if (!measure.is_size) return calls;
  return measure == kMapped ? mapped_bytes : measure == kMappedFiles ? mapped_file_bytes : stacks.resident_bytes;
}

Diff::Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing, size_t limit)
    : Diff(old_profile, new_profile, for_both(old_profile, new_profile, narrowing), limit,
           match_frames(old_profile, new_profile)) {}

Diff::Diff(const Profile& old_profile, const Profile& new_profile, const Narrowing& narrowing, size_t limit,
           const std::array<Matching, 2>& matchings)
    : old_(matching_query(old_profile, narrowing, matchings[0])),
      new_(matching_query(new_profile, narrowing, matchings[1])) {
  add_totals(old_, totals_.before);
  add_totals(new_, totals_.after);
  add_heap_changes(limit);
  add_other_changes();
}

void Diff::add_totals(const Query& query, Amounts& totals) {
  Overview overview;
  for (const uint32_t position : query.processes()) {
    const Process& process = query.process(position);
    overview.add(process, query.totals(position));
    for (const auto& row : process.call_sites) totals.calls += row.count;
    for (const auto& row : process.mapping_sites) {
      totals.mapped_bytes += row.anonymous_bytes;
      totals.mapped_file_bytes += row.file_bytes;
    }
    knows_thread_stacks_ &= process.thread_stacks || process.ending == profile::Ending::exec;
    for (const auto& row : process.thread_stacks.value_or(std::vector<profile::ThreadStacks>())) {
      totals.stacks += {row.count, row.mapped_bytes, row.resident_bytes};
    }
  }
  totals.heap = overview.heap;
  if (!overview.tells_direct_leaks) leak_detail_ = std::min(leak_detail_, LeakDetail::total);
  if (!overview.knows_leaks()) leak_detail_ = LeakDetail::none;
}

void Diff::add_heap_changes(size_t limit) {
  std::array<HighestRanks, kMeasures.size()> highest;
  join_heaps(old_, new_, [&](SiteChange& change) {
    // What only one side could have found is no change.
    for (Heap* heap : {&change.before.heap, &change.after.heap}) {
      for (const HeapField& field : kHeapFields) {
        if (field.needs > leak_detail_) heap->*field.member = 0;
      }
      if (!knows_temporary()) heap->temporary = 0;
    }
    if (change.before.heap == change.after.heap) return;
    ++heap_count_;
    bool is_needed = limit == 0;
    HighestRanks::Rank rank = change.rank(kPeak);
    for (size_t at = 0; at < kMeasures.size(); ++at) {
      rank.front() = change.size(kMeasures[at]);
      heap_counts_[at] += rank.front() > 0 ? 1 : 0;
      is_needed |= limit > 0 && highest[at].admit(rank, limit);
    }
    if (is_needed) sites_.push_back(change);
  });
}

void Diff::add_other_changes() {
  std::vector<SiteChange> changes;
  tsl::robin_map<uint64_t, size_t> places;
  const auto add = [&](const Query& query, Amounts Change::*side) {
    const auto find = [&](const Site& site) -> Amounts& {
      const auto [found, is_new] = places.try_emplace(query.identity(site), changes.size());
      if (is_new) changes.push_back({{}, &query, site});
      return changes[found->second].*side;
    };
    for (const CallSite& site : query.call_sites(query.processes())) find(site).calls += site.count;
    for (const MappingSite& site : query.mapping_sites(query.processes())) {
      find(site).mapped_bytes += site.anonymous_bytes;
      find(site).mapped_file_bytes += site.file_bytes;
    }
    if (!knows_thread_stacks_) return;
    for (const ThreadStackSite& site : query.thread_stacks(query.processes())) find(site).stacks += site;
  };
  add(new_, &Change::after);
  add(old_, &Change::before);
  std::erase_if(changes, [](const Change& change) { return change.before == change.after; });
  count_ = heap_count_ + changes.size();
  sites_.insert(sites_.end(), changes.begin(), changes.end());
}

size_t Diff::count(const Measure& by) const {
  if (by.member != nullptr) return heap_counts_.at(std::ranges::find(kMeasures, by) - kMeasures.begin());
  return std::ranges::count_if(sites_, [&](const Change& change) { return change.size(by) > 0; });
}

void Diff::find_changed_stacks(std::vector<ListedChange>& changes, const Measure& by) const {
  std::vector<uint64_t> identities;
  identities.reserve(changes.size());
  for (const ListedChange& change : changes) identities.push_back(change.query->identity(change.site));
  std::vector<SiteDetails> before = old_.details(old_.processes(), identities, by, Zeros::left_out);
  std::vector<SiteDetails> after = new_.details(new_.processes(), identities, by, Zeros::left_out);
  for (size_t at = 0; at < changes.size(); ++at) {
    ListedChange& change = changes[at];
    const bool grew = change.after[by] > change.before[by];
    std::vector<WeightedStack>& now = after[at].stacks;
    change.stacks = grew ? excess_of(std::move(now), before[at].stacks) : excess_of(std::move(before[at].stacks), now);
    if (change.stacks.empty()) continue;
    // Lines may have moved, so a stack is shown as the new profile has it, where that is enough.
    const auto same = std::ranges::lower_bound(now, change.stacks.front().identity, {}, &WeightedStack::identity);
    const bool is_in_new =
        change.stacks.size() == 1 && same != now.end() && same->identity == change.stacks.front().identity;
    if (is_in_new) change.stacks = {*same};
    change.query = grew || is_in_new ? &new_ : &old_;
    change.site = {change.stacks.front().function, change.stacks.front().stack, change.query->processes().front(), 1,
                   true};
  }
}

std::vector<ListedChange> Diff::largest_changes(const Measure& by, size_t limit) const {
  std::vector<ListedChange> listed;
  for (const SiteChange* change : top(sites_, limit, [&](const SiteChange& site) { return site.rank(by); })) {
    if (change->size(by) > 0) listed.push_back({*change});
  }
  if (by.member == nullptr) return listed;
  if (new_.grouping() != Grouping::stack) find_changed_stacks(listed, by);
  for (const Query* query : {&old_, &new_}) {
    std::vector<Site*> sites;
    for (ListedChange& change : listed) {
      if (change.query == query) sites.push_back(&change.site);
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
    for (const RuntimeRssPart& part : kRuntimeRssParts) {
      if (const std::optional<uint64_t> bytes = (*process.rss).*part.member)
        (*sum).*part.member = ((*sum).*part.member).value_or(0) + *bytes;
    }
  }
  return sum;
}

bool Diff::knows(const Measure& by) const {
  if (by == kThreadStacks) return knows_thread_stacks_;
  if (by == kTemporary) return knows_temporary();
  return !by.is_leak() || leak_detail_ >= (by == kDirect ? LeakDetail::direct : LeakDetail::total);
}

}  // namespace tracelens::viewer
