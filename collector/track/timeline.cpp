#include "collector/track/timeline.h"

#include <algorithm>
#include <span>

namespace tracelens::track {
namespace {

using profile::TimePoint;

constexpr uint64_t kRegularSamples = 64;
constexpr uint64_t kMovesInPeak = 25;  // A smaller part of the peak does not show in a chart.

void merge(TimePoint& into, const TimePoint& other) {
  into.heap_bytes = std::max(into.heap_bytes, other.heap_bytes);
  into.rss_bytes = std::max(into.rss_bytes, other.rss_bytes);
  into.gc_bytes = std::max(into.gc_bytes, other.gc_bytes);
  into.allocations += other.allocations;
}

bool repeats(const TimePoint& before, const TimePoint& point) {
  return before.allocations == 0 && point.allocations == 0 && before.heap_bytes == point.heap_bytes &&
         before.rss_bytes == point.rss_bytes && before.gc_bytes == point.gc_bytes;
}

void append(std::vector<TimePoint>& points, const TimePoint& point) {
  if (!points.empty() && points.back().time_ns == point.time_ns) return merge(points.back(), point);
  if (points.empty() || !repeats(points.back(), point)) points.push_back(point);
}

// How long a process must run for each sample, which reads every site and ranks up to some thousands.
uint64_t sample_price_ns(const HeapTracker& heap) {
  constexpr uint64_t kBaseNs = 500'000;
  constexpr uint64_t kReadingNs = 400;
  constexpr uint64_t kRankingNs = 1000;
  constexpr uint32_t kMostRanked = 8192;
  return kBaseNs + heap.site_count() * kReadingNs + std::min(heap.site_count(), kMostRanked) * kRankingNs;
}

// Whether the heap has lately crossed this level again and again, as that of a busy server does.
bool is_jitter(std::span<const profile::HeapSample> samples, uint64_t bytes) {
  constexpr size_t kLately = 12;
  constexpr int kCrossings = 3;
  samples = samples.last(std::min(kLately, samples.size()));
  int crossings = 0;
  for (size_t at = 1; at < samples.size(); ++at) {
    const auto [low, high] = std::minmax(samples[at - 1].heap_bytes, samples[at].heap_bytes);
    const uint64_t margin = (high - low) / 4;
    if (bytes + margin >= low && bytes <= high + margin) ++crossings;
  }
  return crossings >= kCrossings;
}

}  // namespace

void Timeline::set_rss(uint64_t bytes) { open_.rss_bytes = std::max(open_.rss_bytes, rss_bytes_ = bytes); }
void Timeline::set_gc_heap(uint64_t bytes) { open_.gc_bytes = std::max(open_.gc_bytes, gc_bytes_ = bytes); }

void Timeline::absorb(HeapTracker& heap) {
  open_.heap_bytes = std::max(open_.heap_bytes, heap.take_highest());
  open_.allocations += heap.allocations() - std::exchange(allocations_, heap.allocations());
  if (open_.heap_bytes > peak_bytes_) peak_bytes_ = open_.heap_bytes, peak_ns_ = open_.time_ns;
}

// Buckets grow to seconds, so the heap is also looked at inside them, or a long run's spikes would have no sites.
void Timeline::look(uint64_t time_ns, HeapTracker& heap) {
  constexpr uint64_t kLookGapNs = 250'000;
  // The heap has every event from before the look was due, and no later one.
  sample_sites(next_look_ns_, heap);
  if (time_ns >= open_.time_ns + width_ns_) close_bucket(time_ns, heap);
  next_look_ns_ = std::min(time_ns + kLookGapNs, open_.time_ns + width_ns_);
}

void Timeline::close_bucket(uint64_t time_ns, HeapTracker& heap) {
  heap.churn().pace(heap.allocations());
  absorb(heap);
  append(points_, open_);
  // A bucket lasts until the next, so a quiet stretch needs one of its own, or it would show the last maximum.
  open_ = {open_.time_ns + width_ns_, heap.live_bytes(), rss_bytes_, gc_bytes_, 0};
  if (open_.time_ns < bucket_start(time_ns)) append(points_, open_);
  while (points_.size() + 3 > kMaxPoints) widen();
  open_.time_ns = bucket_start(time_ns);
}

void Timeline::widen() {
  width_ns_ *= 2;
  std::vector<TimePoint> wider;
  for (size_t number = 0; number < points_.size(); ++number) {
    TimePoint point = points_[number];
    point.time_ns = bucket_start(point.time_ns);
    append(wider, point);
    // A quiet stretch that began inside the wider bucket goes on after it, and into the bucket where it ends.
    const uint64_t until = number + 1 < points_.size() ? points_[number + 1].time_ns : UINT64_MAX;
    point.time_ns += width_ns_;
    if (point.allocations != 0 || until <= point.time_ns || until == UINT64_MAX) continue;
    append(wider, point);
    if ((point.time_ns = bucket_start(until)) < until) append(wider, point);
  }
  points_ = std::move(wider);
}

// Notes the largest sites at regular times, and whenever the heap has moved by enough to show in a chart.
void Timeline::sample_sites(uint64_t time_ns, const HeapTracker& heap) {
  constexpr uint64_t kShortestRegularGapNs = 10'000'000;
  constexpr uint64_t kSmallestMoveBytes = 64 << 10;
  constexpr uint64_t kBurstSamples = 4;
  constexpr uint64_t kPricesOfJitter = 16;
  if (time_ns < samples_paid_ns_) return;
  const uint64_t last_ns = samples_.empty() ? start_ns_ : samples_.back().time_ns;
  const uint64_t last_bytes = samples_.empty() ? 0 : samples_.back().heap_bytes;
  const bool is_due = time_ns >= last_ns + std::max(kShortestRegularGapNs, (time_ns - start_ns_) / kRegularSamples);
  const uint64_t move = std::max(last_bytes, heap.live_bytes()) - std::min(last_bytes, heap.live_bytes());
  if (!is_due && move < std::max(kSmallestMoveBytes, heap.peak_bytes() / kMovesInPeak)) return;
  const uint64_t price_ns = sample_price_ns(heap);
  if (!is_due && time_ns < last_ns + kPricesOfJitter * price_ns && is_jitter(samples_, heap.live_bytes())) return;

  // A quiet stretch saves up for a few samples in a row, so that those of a spike's climb leave one for its top.
  samples_paid_ns_ = std::max(samples_paid_ns_, time_ns - std::min(time_ns, kBurstSamples * price_ns)) + price_ns;
  samples_.push_back(heap.largest_sites());
  samples_.back().time_ns = time_ns;
  if (samples_.size() > kRegularSamples) drop_level_sample();
  if (samples_.size() == kMaxSamples) drop_dullest_sample();
}

// Where the heap is level, the regular samples of a young process become too dense as it ages.
void Timeline::drop_level_sample() {
  const uint64_t widest_gap_ns = 2 * (samples_.back().time_ns - start_ns_) / kRegularSamples;
  for (auto sample = samples_.begin() + 1; sample + 1 < samples_.end(); ++sample) {
    const auto [low, high] = std::minmax({sample[-1].heap_bytes, sample->heap_bytes, sample[1].heap_bytes});
    if (high - low > peak_bytes_ / kMovesInPeak || sample[1].time_ns - sample[-1].time_ns > widest_gap_ns) continue;
    samples_.erase(sample);
    return;
  }
}

// A sample is worth keeping if it is a top or a trough, or if its loss would leave a long gap.
void Timeline::drop_dullest_sample() {
  constexpr double kWeightOfGap = 4;
  const auto run_ns = static_cast<double>(samples_.back().time_ns - start_ns_);
  const auto highest = static_cast<double>(std::max<uint64_t>(peak_bytes_, 1));
  const auto worth = [&](size_t at) {
    const auto [low, high] = std::minmax(samples_[at - 1].heap_bytes, samples_[at + 1].heap_bytes);
    const uint64_t bytes = samples_[at].heap_bytes;
    const uint64_t beyond = std::max(bytes, high) - high + low - std::min(bytes, low);
    const uint64_t gap_ns = samples_[at + 1].time_ns - samples_[at - 1].time_ns;
    return static_cast<double>(beyond) / highest + kWeightOfGap * static_cast<double>(gap_ns) / run_ns;
  };
  size_t dullest = 1;
  for (size_t at = 2; at + 1 < samples_.size(); ++at) {
    if (worth(at) < worth(dullest)) dullest = at;
  }
  samples_.erase(samples_.begin() + static_cast<ptrdiff_t>(dullest));
}

void Timeline::describe_points(profile::Process& process, HeapTracker& heap) {
  absorb(heap);
  process.timeline = points_;
  append(process.timeline, open_);
  process.end_ns = std::max(process.end_ns, open_.time_ns);
  if (process.end_ns > open_.time_ns) {
    append(process.timeline, {process.end_ns, heap.live_bytes(), rss_bytes_, gc_bytes_, 0});
  }
  process.peak_ns = peak_ns_;
}

void Timeline::describe(profile::Process& process, HeapTracker& heap) {
  describe_points(process, heap);
  process.heap_samples = samples_;
  if (!samples_.empty() && samples_.back().time_ns >= process.end_ns) process.heap_samples.pop_back();
  process.heap_samples.push_back(heap.largest_sites());
  process.heap_samples.back().time_ns = process.end_ns;
}

}  // namespace tracelens::track
