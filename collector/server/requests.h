// What `snapshot`, `top`, `pause` and `resume` ask of a running collector.
#pragma once

#include "collector/output/profile_writer.h"
#include "collector/server/live_views.h"
#include "collector/server/recording.h"
#include "collector/server/snapshot_order.h"

namespace tracelens::server {

class Requests {
 public:
  Requests(Recording& recording, output::ProfileWriter& writer) : recording_(recording), writer_(writer) {}

  void serve(Request request);
  void take_snapshot(const std::shared_ptr<LiveProcess>& process, SnapshotOrder order);
  // A snapshot waits for its turn, and then for a worker's findings.
  void advance_snapshots();
  void forget_idle_viewers() { live_views_.forget_idle_viewers(); }

 private:
  struct Snapshot {
    SnapshotOrder order;
    std::weak_ptr<LiveProcess> process;
    bool has_begun = false;
    std::optional<ScanAllowance> allowance;
    std::shared_ptr<std::promise<void>> hold;  // The process stands still until this is gone.
  };

  void replace_pid_of_run(protocol::ControlRequest& message) const;
  // Whether it is done with.
  bool advance(Snapshot& snapshot);
  void deliver(const Snapshot& snapshot, LiveProcess& process, inspect::Findings findings);

  Recording& recording_;
  output::ProfileWriter& writer_;
  LiveViews live_views_{recording_, writer_};
  std::list<Snapshot> snapshots_;
};

}  // namespace tracelens::server
