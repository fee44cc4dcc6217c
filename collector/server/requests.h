// What `snapshot`, `pause` and `resume` ask of a running collector.
#pragma once

#include "collector/output/profile_writer.h"
#include "collector/server/recording.h"

namespace tracelens::server {

class Requests {
 public:
  Requests(Recording& recording, output::ProfileWriter& writer) : recording_(recording), writer_(writer) {}

  void serve(const Request& request);
  // A snapshot waits for its turn, and then for a worker's findings.
  void advance_snapshots();

 private:
  struct Snapshot {
    Request request;
    std::weak_ptr<LiveProcess> process;
    bool has_begun = false;
  };

  // Whether it has had its reply.
  bool advance(Snapshot& snapshot);
  void reply_with_profile(const Request& request, LiveProcess& process, inspect::Findings findings);

  Recording& recording_;
  output::ProfileWriter& writer_;
  std::list<Snapshot> snapshots_;
};

}  // namespace tracelens::server
