// --max-memory. Stacks can be folded; live blocks cannot, since each is needed to make sense of its free.
#include <fmt/format.h>

#include "base/units.h"
#include "collector/server/server.h"
#include "collector/track/folding.h"

namespace tracelens::server {

void Server::keep_to_budget() {
  // Writing a profile takes a copy of the processes, stacks and sites, and so does folding.
  constexpr size_t kCopies = 3;
  if (processes_.memory() > options_.max_memory / 2 / kCopies) {
    processes_.forget_some();
    ended_site_bytes_ = 0;
    processes_.for_each([&](const profile::Process& ended) { ended_site_bytes_ += ended.heap_sites.memory(); });
  }

  size_t stack_bytes = shared_.tree.memory() + ended_site_bytes_;
  size_t block_bytes = 0;
  for (LiveProcess& process : live_) {
    // Its leaks are filed under the sites' present numbers, and it is about to end.
    if (process.is_exiting()) return;
    stack_bytes += process.state().heap.site_memory();
    block_bytes += process.state().heap.blocks().memory();
  }
  const uint64_t budget = options_.max_memory;
  if (block_bytes > budget && !std::exchange(has_warned_of_blocks_, true)) {
    processes_.warn(
        profile::notice::kBudget,
        fmt::format("the live blocks alone took more than the collector's budget of {}. Raise --max-memory, "
                    "or use --sample",
                    format_size(budget)));
  }
  const size_t room = std::max(budget - std::min<uint64_t>(budget, block_bytes), budget / 4) / kCopies;
  if (std::exchange(has_just_folded_, false)) stack_bytes_after_folding_ = stack_bytes;
  if (stack_bytes <= std::max(room, stack_bytes_after_folding_ / 4 * 5)) return;
  if (stack_bytes_after_folding_ == 0) {
    processes_.warn(
        profile::notice::kBudget,
        fmt::format("the collector reached its budget of {}, and merged its coldest stacks into their callers "
                    "as {}. Totals are exact. Raise --max-memory to keep every stack",
                    format_size(budget), profile::kFoldedFrame));
  }
  fold();
  has_just_folded_ = true;
}

void Server::fold() {
  track::Folding folding(shared_.tree);
  processes_.for_each([&](const profile::Process& ended) {
    for (size_t row = 0; row < ended.heap_sites.size(); ++row) {
      const profile::HeapSite site = ended.heap_sites[row];
      folding.warm(site.key.stack, site.count, site.bytes, site.peak_bytes + site.unfreed_bytes);
    }
  });
  for (LiveProcess& process : live_) {
    process.state().heap.warm(folding);
    for (const decode::RingStream& stream : process.streams()) folding.keep(stream.current_stack());
  }
  folding.choose();

  ended_site_bytes_ = 0;
  processes_.for_each([&](profile::Process& ended) {
    folding.move(ended);
    ended_site_bytes_ += ended.heap_sites.memory();
  });
  for (LiveProcess& process : live_) {
    decode::ProcessState& state = process.state();
    const std::vector<uint32_t> merged_into = state.heap.fold(folding);
    track::renumber_sites(state.timeline.samples(), merged_into);
    for (decode::RingStream& stream : process.streams()) stream.follow(folding, merged_into);
    state.era = shared_.stacks.new_era();
  }
  shared_.stacks.replace_tree(std::move(folding.new_tree()));
}

}  // namespace tracelens::server
