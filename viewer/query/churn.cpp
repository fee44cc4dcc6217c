#include "viewer/query/churn.h"

#include <algorithm>
#include <utility>

namespace tracelens::viewer {
namespace {

// Running sums are rounded, so the result adds up exactly.
void scale_bars(std::vector<profile::Spread>& bars, uint64_t profile::Spread::*figure, uint64_t total) {
  long double estimate = 0;
  for (const profile::Spread& bar : bars) estimate += bar.*figure;
  long double so_far = 0;
  uint64_t given = 0;
  for (profile::Spread& bar : bars) {
    so_far += bar.*figure;
    const uint64_t due = so_far >= estimate ? total : static_cast<uint64_t>(so_far / estimate * total + 0.5L);
    bar.*figure = due - std::exchange(given, due);
  }
}

}  // namespace

const profile::Spread& Histogram::median() const {
  uint64_t so_far = 0;
  for (const profile::Spread& bar : bars) {
    so_far += bar.blocks;
    if (so_far >= blocks - blocks / 2) return bar;
  }
  return bars.back();
}

void Churn::add(const profile::Spread& row) {
  const auto [entry, is_new] = bars_.try_emplace({row.of, row.bin}, row);
  if (is_new) return;
  profile::Spread& sum = entry->second;
  sum.lowest = std::min(sum.lowest, row.lowest);
  sum.highest = std::max(sum.highest, row.highest);
  sum.samples += row.samples;
  sum.blocks += row.blocks;
  sum.bytes += row.bytes;
}

Histogram Churn::histogram(profile::SpreadOf of, const Heap& heap) const {
  Histogram histogram;
  for (const auto& [key, bar] : bars_) {
    if (bar.of != of) continue;
    histogram.bars.push_back(bar);
    histogram.samples += bar.samples;
  }
  const auto part = [&](uint64_t all, uint64_t live) {
    return of == profile::SpreadOf::size ? all : of == profile::SpreadOf::age ? live : all - std::min(all, live);
  };
  histogram.blocks = part(heap.count, heap.unfreed_blocks);
  scale_bars(histogram.bars, &profile::Spread::blocks, histogram.blocks);
  scale_bars(histogram.bars, &profile::Spread::bytes, part(heap.bytes, heap.unfreed_bytes));
  return histogram;
}

bool grows_in_small_steps(const profile::Resizes& resizes) {
  constexpr uint64_t kLongChain = 32;
  constexpr uint64_t kSmallStepDivisor = 8;
  return resizes.grown / std::max<uint64_t>(resizes.chains, 1) >= kLongChain &&
         resizes.added_bytes < resizes.grown_from_bytes / kSmallStepDivisor;
}

}  // namespace tracelens::viewer
