#include "collector/server/live_sampler.h"

namespace tracelens::server {
namespace {

// Copies only the nodes of these stacks, and gives the stacks their new ids.
void copy_used_nodes(const track::StackTree& tree, std::vector<profile::StackId>& stacks, profile::Profile& profile) {
  const auto& nodes = tree.nodes();
  std::vector<bool> is_used(nodes.size());
  for (const profile::StackId stack : stacks) is_used[index(stack)] = true;
  // A parent comes before its children.
  for (uint32_t node = nodes.size() - 1; node > 0; --node) {
    if (is_used[node]) is_used[index(nodes[node].parent)] = true;
  }
  std::vector<profile::StackId> copied(nodes.size());
  for (uint32_t node = 1; node < nodes.size(); ++node) {
    if (!is_used[node]) continue;
    copied[node] = profile::StackId{static_cast<uint32_t>(profile.nodes.size())};
    profile.nodes.push_back(
        {copied[index(nodes[node].parent)], profile::FrameId{profile::index(nodes[node].location)}});
  }
  for (profile::StackId& stack : stacks) stack = copied[index(stack)];
}

// A site that did not exist yet had nothing.
uint64_t figure_then(const profile::Figures& figures, uint32_t site) {
  return site < figures.size() ? figures[site] : 0;
}

}  // namespace

LiveSample LiveSampler::take(const decode::ProcessState& state, uint64_t time_ns) {
  const track::HeapTracker& heap = state.heap;
  const auto now = std::make_shared<Reading>(Reading{time_ns});
  // Once the budget has merged sites, earlier readings no longer match them.
  const bool is_renumbered = std::exchange(renumberings_, heap.renumberings()) != heap.renumberings();
  if (!latest_ || is_renumbered) {
    first_ = now;
    latest_ = now;
  }

  LiveSample sample{.interval_ns = time_ns - latest_->time_ns, .growth_ns = time_ns - first_->time_ns};
  profile::Profile& profile = sample.unnamed.profile;
  profile::HeapSites& sites = profile.processes.emplace_back().heap_sites;
  for (uint32_t number = 0; number < heap.site_count(); ++number) {
    profile::HeapSite site = heap.figures_of(number);
    now->count.push_back(site.count);
    now->bytes.push_back(site.bytes);
    now->live_bytes.push_back(site.unfreed_bytes);
    site.count -= figure_then(latest_->count, number);
    site.bytes -= figure_then(latest_->bytes, number);
    const auto growth = static_cast<int64_t>(site.unfreed_bytes - figure_then(first_->live_bytes, number));
    if (site.count == 0 && site.unfreed_blocks == 0 && growth == 0) continue;
    sites.push_back(site);
    sample.growth.push_back(growth);
  }
  latest_ = now;

  copy_used_nodes(state.shared.tree, sites.stack, profile);
  profile.strings = state.shared.strings.all();
  return sample;
}

}  // namespace tracelens::server
