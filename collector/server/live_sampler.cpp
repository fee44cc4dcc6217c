#include "collector/server/live_sampler.h"

#include <cmath>

namespace tracelens::server {
namespace {

// Copies only the nodes of these stacks, and gives the stacks their new ids.
void copy_used_nodes(const track::StackTree& tree, std::vector<profile::StackId>& stacks, profile::Profile& profile) {
  const auto& nodes = tree.nodes();
  constexpr profile::StackId kUsed{1};
  std::vector<profile::StackId> copied;
  track::reserve_in_huge_pages(copied, nodes.size());
  copied.resize(nodes.size());
  size_t used = 0;
  for (profile::StackId stack : stacks) {
    for (; stack != profile::StackId::empty && copied[index(stack)] != kUsed; stack = nodes[index(stack)].parent) {
      copied[index(stack)] = kUsed;
      ++used;
    }
  }
  track::reserve_in_huge_pages(profile.nodes, used + 1);
  // A parent comes before its children.
  for (uint32_t node = 1; node < nodes.size(); ++node) {
    if (copied[node] != kUsed) continue;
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

// An interpreter can go through a million stacks in a second, and keep nothing from most. Copying them all would slow
// it down, so a few thousand stand for them: each is picked in proportion to its share, and counts for those passed
// over.
class ChurnThinning {
 public:
  ChurnThinning(uint64_t allocations, uint32_t sites)
      : step_(sites > kFewSites ? static_cast<double>(allocations) / kPicks : 0) {}

  // False if the site is left out. Otherwise it may scale its figures up.
  bool keeps(profile::HeapSite& site) {
    const double weight = static_cast<double>(site.count) + static_cast<double>(site.bytes) / kBytesLikeOneAllocation;
    if (weight >= step_) return true;
    has_thinned_ = true;
    passed_ += weight;
    if (passed_ < step_) return false;
    passed_ -= step_;
    site.count = std::llround(static_cast<double>(site.count) * step_ / weight);
    site.bytes = std::llround(static_cast<double>(site.bytes) * step_ / weight);
    return true;
  }
  bool has_thinned() const { return has_thinned_; }

 private:
  static constexpr uint32_t kFewSites = 50'000;
  static constexpr double kPicks = 4'000;
  static constexpr double kBytesLikeOneAllocation = 1024;

  const double step_;
  double passed_ = 0;
  bool has_thinned_ = false;
};

}  // namespace

LiveSample LiveSampler::take(const decode::ProcessState& state, uint64_t time_ns) {
  const track::HeapTracker& heap = state.heap;
  const auto now = std::make_shared<Reading>(Reading{time_ns, heap.allocations()});
  // Once the budget has merged sites, earlier readings no longer match them.
  const bool is_renumbered = std::exchange(renumberings_, heap.renumberings()) != heap.renumberings();
  if (!latest_ || is_renumbered) {
    first_ = now;
    latest_ = now;
  }

  LiveSample sample{.interval_ns = time_ns - latest_->time_ns, .growth_ns = time_ns - first_->time_ns};
  profile::Profile& profile = sample.unnamed.profile;
  profile::HeapSites& sites = profile.processes.emplace_back().heap_sites;
  sample.allocations = now->allocations - latest_->allocations;
  ChurnThinning thinning(sample.allocations, heap.site_count());
  for (profile::Figures* column : {&now->count, &now->bytes, &now->live_bytes}) column->reserve(heap.site_count());
  for (uint32_t number = 0; number < heap.site_count(); ++number) {
    profile::HeapSite site = heap.figures_of(number);
    now->count.push_back(site.count);
    now->bytes.push_back(site.bytes);
    now->live_bytes.push_back(site.unfreed_bytes);
    site.count -= figure_then(latest_->count, number);
    site.bytes -= figure_then(latest_->bytes, number);
    const auto growth = static_cast<int64_t>(site.unfreed_bytes - figure_then(first_->live_bytes, number));
    const bool holds_nothing = site.unfreed_blocks == 0 && growth == 0;
    if (holds_nothing && (site.count == 0 || !thinning.keeps(site))) continue;
    sites.push_back(site);
    sample.growth.push_back(growth);
  }
  sample.has_estimated_rates = thinning.has_thinned();
  latest_ = now;

  copy_used_nodes(state.shared.tree, sites.stack, profile);
  profile.strings = state.shared.strings.all();
  return sample;
}

}  // namespace tracelens::server
