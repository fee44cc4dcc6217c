#include "collector/track/folding.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace tracelens::track {

using profile::index;

namespace {

// Rows that become alike stay apart, which a reader allows for.
void renumber_holders(std::vector<profile::HeldLeak>& rows, const std::vector<uint32_t>& merged_into) {
  for (profile::HeldLeak& row : rows) {
    row.site = merged_into[row.site];
    std::set<uint32_t> holders;
    for (const uint32_t holder : row.holders) holders.insert(merged_into[holder]);
    row.holders.assign(holders.begin(), holders.end());
  }
}

}  // namespace

void Folding::warm(StackId stack, uint64_t count, uint64_t bytes, uint64_t held_bytes) {
  // Memory that is held is what users look for, so it outweighs memory that came and went.
  heat_[index(stack)] +=
      16 * static_cast<float>(count) + static_cast<float>(bytes) + 64 * static_cast<float>(held_bytes);
}

void Folding::choose() {
  const auto& nodes = old_.nodes();
  for (uint32_t node = nodes.size() - 1; node > 0; --node) heat_[index(nodes[node].parent)] += heat_[node];
  {
    std::vector<float> sorted = heat_;
    const auto cut = sorted.begin() + static_cast<ptrdiff_t>(sorted.size() / 3);
    std::nth_element(sorted.begin(), cut, sorted.end(), std::greater());
    threshold_ = std::min(*cut, kKept / 2);
  }
  nearest_kept_.resize(nodes.size());
  for (uint32_t node = 1; node < nodes.size(); ++node) {
    const StackId caller = nearest_kept_[index(nodes[node].parent)];
    nearest_kept_[node] = heat_[node] > threshold_ ? new_.child(caller, nodes[node].location) : caller;
  }
}

StackId Folding::move(StackId stack) {
  const StackId kept = nearest_kept_[index(stack)];
  return stack == StackId::empty || heat_[index(stack)] > threshold_ ? kept : new_.child(kept, LocationId::folded);
}

void Folding::move(profile::Process& ended) {
  std::vector<profile::HeapSite> sites;
  std::vector<uint32_t> merged_into;
  std::map<std::tuple<profile::StringId, StackId, uint32_t>, uint32_t> numbers;
  for (size_t row = 0; row < ended.heap_sites.size(); ++row) {
    const profile::HeapSite old = ended.heap_sites[row];
    const profile::SiteKey key{old.key.function, move(old.key.stack), old.key.thread};
    const auto [entry, is_new] = numbers.try_emplace({key.function, key.stack, key.thread}, sites.size());
    if (is_new) sites.push_back({key});
    merged_into.push_back(entry->second);
    profile::HeapSite& site = sites[entry->second];
    site.count += old.count, site.bytes += old.bytes, site.peak_bytes += old.peak_bytes;
    site.unfreed_blocks += old.unfreed_blocks, site.unfreed_bytes += old.unfreed_bytes, site.temporary += old.temporary;
  }
  ended.heap_sites = {};
  for (const profile::HeapSite& site : sites) ended.heap_sites.push_back(site);
  renumber_sites(ended.heap_samples, merged_into);
  for (profile::Spread& row : ended.spreads) row.site = merged_into[row.site];
  for (profile::Resizes& row : ended.resizes) row.site = merged_into[row.site];
  if (ended.thread_stacks) {
    for (profile::ThreadStacks& row : *ended.thread_stacks) {
      if (row.site) row.site = merged_into[*row.site];
    }
  }
  if (!ended.leaks) return;
  renumber_holders(ended.held_leaks, merged_into);
  renumber_holders(ended.cycle_leaks, merged_into);
  std::map<uint32_t, profile::Leak> leaks;
  for (const profile::Leak& old : *ended.leaks) {
    profile::Leak& leak = leaks.try_emplace(merged_into[old.site], profile::Leak{merged_into[old.site]}).first->second;
    leak.blocks += old.blocks, leak.bytes += old.bytes;
  }
  ended.leaks->clear();
  for (const auto& [site, leak] : leaks) ended.leaks->push_back(leak);
}

void renumber_sites(std::vector<profile::HeapSample>& samples, const std::vector<uint32_t>& merged_into) {
  for (profile::HeapSample& sample : samples) {
    std::map<uint32_t, uint64_t> held;
    for (size_t at = 0; at < sample.sites.size(); ++at) held[merged_into[sample.sites[at]]] += sample.bytes[at];
    sample.sites.clear(), sample.bytes.clear();
    for (const auto& [site, bytes] : held) sample.sites.push_back(site), sample.bytes.push_back(bytes);
  }
}

}  // namespace tracelens::track
