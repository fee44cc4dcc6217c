// Ends a session of `attach`: takes a last look at each process, and lets it go on untraced.
#pragma once

#include "collector/output/profile_output.h"
#include "collector/server/recording.h"

namespace tracelens::server {

class Detacher {
 public:
  explicit Detacher(Recording& recording) : recording_(recording) {}

  // `attach` names the look that it wants at the end, and hangs up when it is time, as its death does too. A request of
  // `detach` ends the session at once. False if no process has ever joined, and there is nothing to write.
  bool serve(const Request& request);

  // Takes the next step. True once every process has been let go.
  bool advance();
  bool has_begun() const { return has_begun_; }

  // For the last profile: adds the holders that were found.
  std::function<void(profile::Profile&)> completion() const;
  void answer(output::ProfileOutput& output) const;

 private:
  bool has_attach_hung_up() const;
  void begin();
  void advance(LiveProcess& process);

  Recording& recording_;
  inspect::Depth depth_ = inspect::Depth::nothing;
  std::optional<Request> from_attach_;
  std::vector<Request> from_detach_;
  std::set<uint32_t> being_scanned_;                   // Entries.
  std::map<int64_t, inspect::Findings> with_holders_;  // By pid.
  bool has_begun_ = false;
};

}  // namespace tracelens::server
