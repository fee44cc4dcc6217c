// The snapshots that nobody has to be there to ask for: --snapshot-every and --snapshot-at.
#pragma once

#include "collector/output/profile_output.h"
#include "collector/output/snapshot_files.h"
#include "collector/platform/container.h"
#include "collector/server/requests.h"

namespace tracelens::server {

class Triggers {
 public:
  // Throws UserError if snapshots are wanted and cannot be put beside the profile.
  Triggers(const Options& options, Recording& recording, Requests& requests, output::ProfileOutput& output);

  // Call it every few milliseconds.
  void tend(uint64_t time_ns);
  // Waits for the snapshots that are being written, so that the last profile can tell of them.
  void finish();

 private:
  using Kind = output::SnapshotFiles::Kind;
  using ProcessPointer = std::shared_ptr<LiveProcess>;

  // What --snapshot-at knows of a process.
  struct Watched {
    ProcessPointer::weak_type process;
    std::optional<platform::Container> container;
    uint64_t next_container_look_ns = 0;
    uint64_t rss_bytes = 0;
    uint64_t blocks = 0;
    uint64_t table_bytes_when_counted = 0;
    bool has_fired = false;
    bool has_fired_early = false;
  };
  // Shared with the writing thread, whose jobs may outlive this object.
  struct Outbox {
    explicit Outbox(output::SnapshotFiles given) : files(std::move(given)) {}
    void write(profile::Profile& snapshot, Kind kind, const std::string& reason);
    void tell(const char* code, std::string text);

    output::SnapshotFiles files;
    std::atomic<int> unwritten = 0;
    // Snapshots with holders take turns, since each counts on all the room that it finds.
    std::atomic<bool> is_finding_holders = false;
    std::atomic<uint64_t> last_write_took_ns = 0;
    std::mutex mutex;
    std::vector<profile::Notice> notices;  // For the run's profile.
    bool has_told_of_failure = false;
  };

  void take_periodic();
  void forget_ended(uint64_t time_ns);
  void watch_memory(uint64_t time_ns);
  void watch_container(Watched& largest);
  void take_with_holders(const ProcessPointer& process, const std::string& reason);
  ScanAllowance allow_scan(LiveProcess& process);
  void pass_on_notices();

  const TriggerOptions options_;
  const uint64_t max_memory_;
  Recording& recording_;
  Requests& requests_;
  output::ProfileWriter& writer_;
  std::shared_ptr<Outbox> outbox_;       // Null if there is no trigger.
  std::map<uint32_t, Watched> watched_;  // By entry.
  uint64_t last_periodic_ns_ = 0;
  uint64_t next_look_ns_ = 0;
  uint64_t next_container_firing_ns_ = 0;
  bool has_told_of_skipping_ = false;
};

}  // namespace tracelens::server
