// Copies what `top` needs of one process's heap. It runs on the main thread, so it leaves out every idle stack.
#pragma once

#include "collector/decode/process_state.h"
#include "collector/symbols/symbolizer.h"

namespace tracelens::server {

struct LiveSample {
  // One process, whose sites are those that hold memory or have changed. Their counts and bytes are of the interval.
  symbols::UnnamedProfile unnamed;
  std::vector<int64_t> growth;  // By site.
  uint64_t interval_ns = 0;     // These two are 0 if there is no earlier sample to compare with.
  uint64_t growth_ns = 0;
  uint64_t allocations = 0;  // In the interval. Exact, also where the sites' are estimates.
  bool has_estimated_rates = false;
};

class LiveSampler {
 public:
  LiveSample take(const decode::ProcessState& state, uint64_t time_ns);
  // Growth then counts from the latest sample.
  void restart_growth() { first_ = latest_; }

 private:
  // Each site's figures at one moment.
  struct Reading {
    uint64_t time_ns = 0;
    uint64_t allocations = 0;
    profile::Figures count, bytes, live_bytes;
  };

  std::shared_ptr<const Reading> first_;
  std::shared_ptr<const Reading> latest_;
  uint32_t renumberings_ = 0;
};

}  // namespace tracelens::server
