// A process's memory over time, in a bounded number of buckets that widen as the run goes on.
#pragma once

#include <vector>

#include "collector/track/heap_tracker.h"

namespace tracelens::track {

class Timeline {
 public:
  static constexpr size_t kMaxPoints = 1024;
  static constexpr size_t kMaxSamples = 256;

  explicit Timeline(uint64_t start_ns) : start_ns_(start_ns), open_{.time_ns = start_ns} {}

  // What the heap does from now on happens at this time, or at a later one that was given before.
  void advance(uint64_t time_ns, HeapTracker& heap) {
    heap.churn().set_time(time_ns);
    if (time_ns >= next_look_ns_) look(time_ns, heap);
  }
  void set_rss(uint64_t bytes);
  void set_gc_heap(uint64_t bytes);

  std::vector<profile::HeapSample>& samples() { return samples_; }

  // Fills the timeline, the samples and the time of the peak, up to `process.end_ns`.
  void describe(profile::Process& process, HeapTracker& heap);
  // Likewise without the samples, for which it would read every site.
  void describe_points(profile::Process& process, HeapTracker& heap);

 private:
  void look(uint64_t time_ns, HeapTracker& heap);
  void sample_sites(uint64_t time_ns, const HeapTracker& heap);
  void drop_level_sample();
  void drop_dullest_sample();
  void absorb(HeapTracker& heap);
  void close_bucket(uint64_t time_ns, HeapTracker& heap);
  void widen();
  uint64_t bucket_start(uint64_t time_ns) const { return time_ns - (time_ns - start_ns_) % width_ns_; }

  uint64_t start_ns_;
  uint64_t width_ns_ = 50'000;
  uint64_t next_look_ns_ = start_ns_ + width_ns_;
  uint64_t samples_paid_ns_ = start_ns_;  // When the process will have run long enough to justify the samples so far.
  uint64_t allocations_ = 0;
  uint64_t rss_bytes_ = 0;
  uint64_t gc_bytes_ = 0;
  uint64_t peak_bytes_ = 0;
  uint64_t peak_ns_ = start_ns_;
  profile::TimePoint open_;
  std::vector<profile::TimePoint> points_;
  std::vector<profile::HeapSample> samples_;
};

}  // namespace tracelens::track
