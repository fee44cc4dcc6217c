// Answers `top`. It needs no look into the process, and costs nothing while nobody asks.
#pragma once

#include "collector/output/profile_writer.h"
#include "collector/server/live_ranking.h"
#include "collector/server/live_sampler.h"
#include "collector/server/recording.h"

namespace tracelens::server {

class LiveViews {
 public:
  LiveViews(Recording& recording, output::ProfileWriter& writer) : recording_(recording), writer_(writer) {}

  void serve(const Request& request);
  // A viewer does not say when it leaves.
  void forget_idle_viewers();

 private:
  // The latest sample. Only the writing thread looks inside.
  struct Shown {
    profile::LiveSummary summary;
    std::optional<LiveRanking> ranking;
  };
  struct Viewer {
    uint64_t last_asked_ns = 0;
    uint32_t entry = 0;  // Of the process that it watches.
    LiveSampler sampler;
    std::shared_ptr<Shown> shown;
  };

  std::shared_ptr<Shown> sample_for(const profile::LiveQuery& query, LiveProcess& process);
  profile::LiveProcessRow row_of(LiveProcess& process);
  profile::LiveSummary summarize(LiveProcess& process);
  std::vector<std::string> caveats_of(LiveProcess& process);

  Recording& recording_;
  output::ProfileWriter& writer_;
  std::map<uint64_t, Viewer> viewers_;
};

}  // namespace tracelens::server
