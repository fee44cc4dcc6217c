// One collector: drains the rings of a process tree, and keeps its profile on disk until the last process has ended.
#pragma once

#include <functional>

#include "collector/output/profile_writer.h"
#include "collector/profile/output_file.h"
#include "collector/server/collect.h"
#include "collector/server/live_process.h"
#include "collector/server/options.h"

namespace tracelens::server {

class Server {
 public:
  // Throws UserError if the run cannot be recorded.
  Server(const Options& options, const Launch& first, Summarize summarize);

  std::string session_value() const { return acceptor_.session_value(); }
  bool writes_to_stream() const { return output_.is_stream(); }
  // Returns when all is written, or false if the starter has cancelled.
  bool run(Descriptor starter);

 private:
  bool drain();
  void take_news();
  void admit(Arrival arrival);
  void end(const Handle& handle, bool by_exec);
  void answer_exits();
  void catch_up();
  bool expects_children() const;
  void catch_up_with_children();
  void tend(uint64_t time_ns);
  bool is_finished(uint64_t time_ns);

  // In requests.cpp.
  void serve(const Request& request);
  void serve_starter(const Request& request);
  void serve_snapshot(const Request& request, LiveProcess& process, bool with_leaks);
  void set_paused(bool paused);
  void warn_of_pause();

  // In budget.cpp.
  void keep_to_budget();
  void fold();

  // In writing.cpp.
  symbols::UnnamedProfile draft();
  size_t count_running() const;
  enum class Occasion : uint8_t { checkpoint, ending };
  void write(Occasion occasion = Occasion::ending);
  void write_checkpoint(uint64_t time_ns);

  const Options options_;
  const int64_t first_pid_;
  const int64_t start_unix_ms_;
  const Summarize summarize_;
  OutputFile output_;
  decode::SharedState shared_;
  Acceptor acceptor_;
  ProcessTree processes_;
  std::list<LiveProcess> live_;
  std::map<uint32_t, std::shared_ptr<jit::RuntimeWatcher>> ended_runtimes_;
  uint64_t lost_events_ = 0;
  uint64_t last_checkpoint_ns_ = 0;
  uint64_t next_tending_ns_ = 0;
  uint64_t last_behind_ns_ = 0;
  std::optional<uint64_t> deserted_ns_;
  std::vector<Request> requests_;
  bool is_delayed_;
  bool has_starter_ = true;
  bool is_cancelled_ = false;
  bool first_has_ended_ = false;
  bool is_write_due_ = false;
  bool has_news_to_write_ = true;
  size_t running_at_last_write_ = 0;
  size_t ended_site_bytes_ = 0;
  size_t stack_bytes_after_folding_ = 0;
  bool has_just_folded_ = false;
  bool has_warned_of_blocks_ = false;
  bool has_warned_of_pause_ = false;

  // The scribe's, as is `output_`.
  std::atomic<int> writes_pending_ = 0;
  std::atomic<uint64_t> last_write_took_ns_ = 0;
  std::string write_failure_;
  std::string summary_;
  output::ProfileWriter writer_;
};

}  // namespace tracelens::server
