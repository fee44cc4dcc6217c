#include "collector/track/timeline.h"

#include <algorithm>

namespace tracelens::track {
namespace {

using profile::TimePoint;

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

}  // namespace

void Timeline::set_rss(uint64_t bytes) { open_.rss_bytes = std::max(open_.rss_bytes, rss_bytes_ = bytes); }
void Timeline::set_gc_heap(uint64_t bytes) { open_.gc_bytes = std::max(open_.gc_bytes, gc_bytes_ = bytes); }

void Timeline::absorb(HeapTracker& heap) {
  open_.heap_bytes = std::max(open_.heap_bytes, heap.take_highest());
  open_.allocations += heap.allocations() - std::exchange(allocations_, heap.allocations());
  if (open_.heap_bytes > peak_bytes_) peak_bytes_ = open_.heap_bytes, peak_ns_ = open_.time_ns;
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

void Timeline::sample_sites(uint64_t time_ns, const HeapTracker& heap) {
  constexpr uint64_t kGapNsPerSite = 400;
  const uint64_t last_ns = samples_.empty() ? start_ns_ : samples_.back().time_ns;
  if (time_ns < last_ns + std::max(sample_gap_ns_, heap.site_count() * kGapNsPerSite)) return;
  samples_.push_back(heap.largest_sites());
  samples_.back().time_ns = time_ns;
  if (samples_.size() + 1 < kMaxSamples) return;
  sample_gap_ns_ = (time_ns - start_ns_) / (kMaxSamples / 2);
  uint64_t kept_ns = start_ns_;
  std::erase_if(samples_, [&](const profile::HeapSample& sample) {
    if (sample.time_ns < kept_ns + sample_gap_ns_) return true;
    kept_ns = sample.time_ns;
    return false;
  });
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
