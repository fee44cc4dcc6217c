// The profile's file, and the thread that writes it.
#pragma once

#include <atomic>

#include "collector/output/checkpoint_policy.h"
#include "collector/output/profile_writer.h"
#include "collector/platform/thread.h"
#include "collector/profile/output_file.h"

namespace tracelens::output {

// Makes the text that `run` prints.
using Summarize = std::function<std::string(const profile::Profile&)>;

// How the latest write went.
struct Written {
  std::string failure;  // Empty if it went well.
  std::string summary;
};

class ProfileOutput {
 public:
  ProfileOutput(OutputFile file, Summarize summarize);

  const std::string& path() const { return path_; }
  const std::string& warning() const { return file_.warning(); }  // From claiming the file.
  // A pipe or a device gets one profile, and no checkpoint.
  bool is_stream() const { return is_stream_; }
  bool takes_more() const { return !is_stream_ || !has_begun_; }
  bool has_written() const { return has_written_; }
  ProfileWriter& writer() { return writer_; }

  // Whether to write a checkpoint now.
  bool is_checkpoint_due(uint64_t time_ns);

  // Returns at once. A write that `may_be_dropped` is given up as soon as another one waits.
  // `complete` may add to the profile once it has its names.
  void write(symbols::UnnamedProfile profile, bool may_be_dropped,
             std::function<void(profile::Profile&)> complete = nullptr);
  // Calls it on the writing thread, after the writes so far.
  void then(std::function<void(const Written&)> use);
  // Work that no process should wait for.
  void tidy_up();

 private:
  std::unique_ptr<platform::Thread> start_summary(const profile::Profile& profile);

  const std::string path_;
  const bool is_stream_;
  CheckpointPolicy checkpoints_;
  bool has_begun_ = false;

  std::atomic<int> writes_pending_ = 0;
  std::atomic<uint64_t> last_write_took_ns_ = 0;
  std::atomic<bool> has_written_ = false;

  // These three are the writing thread's.
  OutputFile file_;
  const Summarize summarize_;
  Written written_;
  ProfileWriter writer_;
};

}  // namespace tracelens::output
