// A program image that is being traced: its rings, its books, and the look that the collector has into it.
#pragma once

#include "collector/decode/ring_merger.h"
#include "collector/inspect/inspect.h"
#include "collector/server/acceptor.h"
#include "collector/server/process_tree.h"

namespace tracelens::server {

class LiveProcess : private decode::Listener {
 public:
  LiveProcess(Arrival arrival, decode::SharedState& shared, ProcessTree& processes, const std::string& session_name);

  uint32_t entry() const { return arrival_.entry; }
  const Handle& handle() const { return arrival_.handle; }
  const std::shared_ptr<jit::RuntimeWatcher>& runtime() const { return runtime_; }
  decode::ProcessState& state() { return state_; }
  std::deque<decode::RingStream>& streams() { return merger_.streams(); }

  decode::RingMerger::Progress drain(protocol::Ticks horizon);
  // The slower chores: resident memory, the runtime's news, the largest sites.
  void tend(uint64_t time_ns);
  void set_paused(bool paused);
  // Whether it is the process that another command has found under these.
  bool is_known_as(uint64_t rings_inode, int64_t own_pid) const;
  bool has_stopped_early() const { return is_damaged_ || memory_->header().abandoned != 0; }

  // `meanwhile` is called now and then during a scan for leaks, and must drain this process.
  inspect::Findings inspect(bool with_leaks, const std::function<void()>& meanwhile);

  // Whether it has just begun to wait in exit. If so, the caller must see that it gets its answer.
  bool take_exit(const std::function<void()>& meanwhile);
  bool is_exiting() const { return state_.exit.has_value(); }
  // Lets it go on, with a line to print if `complaint` is not empty. Callable from any thread, also after its end.
  std::function<void(const std::string& complaint)> exit_answerer() const;

  // Takes in the last of its records, after its end.
  void close();
  // Fills in the figures as they stand.
  void describe(profile::Process& process);
  uint64_t lost_events() const { return is_damaged_ ? 0 : memory_->header().lost_events.load(); }

 private:
  symbols::ModuleId module_loaded(symbols::ModuleFile file, uint64_t address) override;
  void assembly_mapped(const jit::FileMapping& mapping) override { runtime_->assembly_mapped(mapping); }
  void launched(int64_t pid, uint64_t time_ns, std::string path, std::vector<std::string> command) override;
  void launch_failed(int64_t pid) override;
  void child_ended(int64_t pid, int wait_status, uint64_t time_ns) override;
  void warn(std::string text) override;

  void map_new_rings();
  void give_up(const std::string& reason);
  void read_rss();
  void poll_runtime();
  void read_thread_names();
  void report_once();
  bool has_every_block() const;
  std::optional<profile::Notice> why_not_scanned() const;
  void describe_findings(profile::Process& process) const;
  // A pid from the process as the collector sees it, if that can be known.
  std::optional<int64_t> translate(int64_t pid) const;

  Arrival arrival_;
  std::shared_ptr<ProcessMemory> memory_;
  ProcessTree& processes_;
  std::shared_ptr<jit::RuntimeWatcher> runtime_;
  decode::ProcessState state_;
  std::deque<platform::Mapping> rings_;
  decode::RingMerger merger_{state_};
  std::optional<inspect::Findings> at_exit_;
  uint64_t next_rss_ns_ = 0;
  uint64_t next_poll_ns_ = 0;
  uint64_t exit_ns_ = 0;
  bool is_damaged_ = false;
  bool was_paused_ = false;
  bool has_runtime_gap_ = false;
  bool has_reported_ = false;
  bool is_closed_ = false;
};

}  // namespace tracelens::server
