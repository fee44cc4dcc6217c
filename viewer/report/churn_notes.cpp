#include "viewer/report/churn_notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/units.h"

namespace tracelens::viewer {
namespace {

using profile::Spread;
using profile::SpreadOf;

// A bin's bound is a round number, and needs no decimals.
std::string format_bound(uint64_t ns) {
  constexpr uint64_t kMillisecond = 1'000'000;
  constexpr uint64_t kMinute = 60'000 * kMillisecond;
  for (const auto& [unit, name] : {std::pair(60 * kMinute, "h"), {kMinute, "min"}, {1000 * kMillisecond, "s"}}) {
    if (ns % unit == 0) return fmt::format("{} {}", ns / unit, name);
  }
  return fmt::format("{} ms", ns / kMillisecond);
}

std::string time_range(const Spread& bar) {
  if (bar.lowest == 0) return bar.highest == 0 ? "any time" : "under " + format_bound(bar.highest);
  if (bar.highest == 0) return "over " + format_bound(bar.lowest);
  return fmt::format("{} to {}", format_bound(bar.lowest), format_bound(bar.highest));
}

std::string size_range(const Spread& bar) {
  const std::string lowest = format_size(bar.lowest);
  const std::string highest = format_size(bar.highest);
  return lowest == highest ? lowest : fmt::format("{} to {}", lowest, highest);
}

// The largest bars, in their own order: "70% 48 B, 30% 1.00 KiB".
std::string describe_bars(const Histogram& histogram, std::string (*range)(const Spread&)) {
  constexpr size_t kMostBars = 3;
  if (histogram.bars.size() == 1) return range(histogram.bars.front());
  std::vector<const Spread*> largest = top(histogram.bars, kMostBars, std::mem_fn(&Spread::blocks));
  std::ranges::sort(largest);
  std::vector<std::string> parts;
  parts.reserve(largest.size());
  for (const Spread* bar : largest) parts.push_back(percent(bar->blocks, histogram.blocks) + " " + range(*bar));
  std::string text = fmt::format("{}", fmt::join(parts, ", "));
  if (largest.size() == histogram.bars.size()) return text;
  // A bar of times with no upper bound has 0 for it.
  const uint64_t highest = std::ranges::max(histogram.bars, {}, [&](const Spread& bar) {
                             return range == time_range && bar.highest == 0 ? UINT64_MAX : bar.highest;
                           }).highest;
  return fmt::format("{}; in all {}", text, range({.lowest = histogram.bars.front().lowest, .highest = highest}));
}

std::string describe_lifespan(const Histogram& lifespans) {
  const uint64_t most = lifespans.median().highest;
  const char* share = lifespans.bars.size() == 1 ? "" : "at least half ";
  if (most == 0) return fmt::format("{}freed before the next allocation", share);
  return fmt::format("{}freed within {}", share, format_count(most, "allocation"));
}

std::string describe_resizes(const profile::Resizes& resizes) {
  std::string text = format_count(resizes.count, "call");
  if (resizes.grown > 0) {
    text = fmt::format("{} grew a block by {}{}, up to {}", format_count(resizes.grown, "call"),
                       format_size(resizes.added_bytes / resizes.grown), resizes.grown > 1 ? " on average" : "",
                       format_size(resizes.largest_bytes));
    if (resizes.grown < resizes.count) text += fmt::format("; {} did not", format_count(resizes.count - resizes.grown));
  } else {
    text += " made no block larger";
  }
  if (resizes.chains > 0 && resizes.count / resizes.chains > 1) {
    text += fmt::format("; {} of about {}", format_count(resizes.chains, "chain"),
                        format_count(resizes.count / resizes.chains, "step"));
  }
  return resizes.moved_bytes == 0 ? text : fmt::format("{}; {} moved", text, format_size(resizes.moved_bytes));
}

void write_histogram(JsonWriter& json, std::string_view name, const Histogram& histogram, bool is_time) {
  if (histogram.bars.empty()) return json.key(name).null();
  json.key(name).array(histogram.bars, [&](const Spread& bar) {
    json.object([&] {
      json.field(is_time ? "from_ns" : "lowest", bar.lowest);
      json.key(is_time ? "below_ns" : "highest");
      is_time&& bar.highest == 0 ? json.null() : json.value(bar.highest);
      json.field("blocks", bar.blocks);
      json.field("bytes", bar.bytes);
      json.field("samples", bar.samples);
    });
  });
}

}  // namespace

std::vector<Note> churn_notes(const Churn& churn, const Heap& heap) {
  constexpr uint64_t kFewestSamples = 10;
  std::vector<Note> notes;
  const auto add = [&](const char* word, const Histogram& histogram, auto describe) {
    if (histogram.bars.empty() || histogram.samples < std::min(histogram.blocks, kFewestSamples)) return;
    const bool is_whole = histogram.samples >= histogram.blocks;
    notes.push_back(
        {word, describe() + (is_whole ? "" : fmt::format(" ({} sampled)", format_count(histogram.samples)))});
  };
  const Histogram sizes = churn.histogram(SpreadOf::size, heap);
  if (heap.count > 1) add("sizes", sizes, [&] { return describe_bars(sizes, size_range); });

  const Histogram lifetimes = churn.histogram(SpreadOf::lifetime, heap);
  const Histogram lifespans = churn.histogram(SpreadOf::lifespan, heap);
  add("lived", lifetimes, [&] {
    const bool are_short = lifetimes.median().lowest == 0 && !lifespans.bars.empty();
    return describe_bars(lifetimes, time_range) + (are_short ? "; " + describe_lifespan(lifespans) : "");
  });
  // In a brief run every block is young.
  const Histogram ages = churn.histogram(SpreadOf::age, heap);
  if (!ages.bars.empty() && ages.bars.back().lowest > 0) {
    add("live for", ages, [&] { return describe_bars(ages, time_range); });
  }

  const profile::Resizes& resizes = churn.resizes();
  if (resizes.count > 0) notes.push_back({"realloc", describe_resizes(resizes)});
  if (grows_in_small_steps(resizes)) {
    notes.push_back({"", "Grow the block by a factor, or reserve its size at once.", Style::notice});
  }
  return notes;
}

void write_churn(JsonWriter& json, const Churn& churn, const Heap& heap) {
  write_histogram(json, "sizes", churn.histogram(SpreadOf::size, heap), false);
  write_histogram(json, "lifetimes", churn.histogram(SpreadOf::lifetime, heap), true);
  write_histogram(json, "lifespans", churn.histogram(SpreadOf::lifespan, heap), false);
  write_histogram(json, "ages", churn.histogram(SpreadOf::age, heap), true);
  const profile::Resizes& resizes = churn.resizes();
  if (resizes.count == 0) return json.key("reallocs").null();
  json.key("reallocs").object([&] {
    json.field("count", resizes.count);
    json.field("chains", resizes.chains);
    json.field("grown", resizes.grown);
    json.field("added_bytes", resizes.added_bytes);
    json.field("moved_bytes", resizes.moved_bytes);
    json.field("largest_bytes", resizes.largest_bytes);
    json.field("small_steps", grows_in_small_steps(resizes));
  });
}

}  // namespace tracelens::viewer
