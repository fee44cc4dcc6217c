#include "collector/server/budget.h"

#include <fmt/format.h>

#include "base/units.h"
#include "collector/track/folding.h"

namespace tracelens::server {

void Budget::enforce() {
  ProcessTree& tree = recording_.tree();
  if (policy_.has_too_many_processes(tree.memory())) tree.forget_some();

  uint64_t stack_bytes = recording_.shared().tree.memory() + tree.site_memory();
  uint64_t block_bytes = 0;
  for (const auto& process : recording_.live()) {
    stack_bytes += process->state().heap.site_memory();
    block_bytes += process->state().heap.block_memory();
  }
  const BudgetPolicy::Decision decision = policy_.decide(stack_bytes, block_bytes);
  if (decision.warns_of_blocks) {
    tree.warn(profile::notice::kBudget,
              fmt::format("the live blocks alone took more than the collector's budget of {}. Raise --max-memory, "
                          "or use --sample",
                          format_size(max_memory_)));
  }
  if (decision.warns_of_folding) {
    tree.warn(profile::notice::kBudget,
              fmt::format("the collector reached its budget of {}, and merged its coldest stacks into their callers "
                          "as {}. Totals are exact. Raise --max-memory to keep every stack",
                          format_size(max_memory_), profile::kFoldedFrame));
  }
  if (decision.folds) fold();
}

void Budget::fold() {
  decode::SharedState& shared = recording_.shared();
  track::Folding folding(shared.tree);
  recording_.tree().for_each([&](const profile::Process& ended) {
    for (size_t row = 0; row < ended.heap_sites.size(); ++row) {
      const profile::HeapSite site = ended.heap_sites[row];
      folding.warm(site.key.stack, site.count, site.bytes, site.peak_bytes + site.unfreed_bytes);
    }
  });
  for (const auto& process : recording_.live()) {
    process->state().heap.warm(folding);
    for (const decode::RingStream& stream : process->streams()) folding.keep(stream.current_stack());
  }
  folding.choose();

  recording_.tree().for_each([&](profile::Process& ended) { folding.move(ended); });
  recording_.tree().count_site_memory();
  for (const auto& process : recording_.live()) {
    decode::ProcessState& state = process->state();
    std::vector<uint32_t> merged_into;
    // A scan files leaks under the sites' present numbers.
    if (process->is_being_inspected() || process->is_exiting()) {
      state.heap.move_stacks(folding);
    } else {
      merged_into = state.heap.fold(folding);
      track::renumber_sites(state.timeline.samples(), merged_into);
    }
    for (decode::RingStream& stream : process->streams()) stream.follow(folding, merged_into);
    state.era = shared.stacks.new_era();
  }
  shared.stacks.replace_tree(std::move(folding.new_tree()));
}

}  // namespace tracelens::server
