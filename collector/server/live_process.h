// A program image that is being traced: its rings, its figures, and the looks that the collector has into it.
#pragma once

#include "collector/decode/ring_merger.h"
#include "collector/inspect/inspector.h"
#include "collector/patch/patcher.h"
#include "collector/server/acceptor.h"
#include "collector/server/process_tree.h"

namespace tracelens::server {

class LiveProcess : private decode::Listener {
 public:
  LiveProcess(Arrival arrival, decode::SharedState& shared, ProcessTree& processes, const Acceptor& acceptor,
              patch::Patcher& patcher);

  uint32_t entry() const { return arrival_.entry; }
  const Handle& handle() const { return arrival_.handle; }
  int64_t own_pid() const { return arrival_.own_pid; }
  const platform::ProcessView& view() const { return arrival_.view; }
  const std::shared_ptr<jit::RuntimeWatcher>& runtime() const { return runtime_; }
  bool walks_gc_heap(inspect::Depth depth) const;
  decode::ProcessState& state() { return state_; }
  std::deque<decode::RingStream>& streams() { return merger_.streams(); }

  decode::RingMerger::Progress drain(protocol::Ticks horizon);
  // The slower chores: resident memory, the runtime's news, the largest sites.
  void tend(uint64_t time_ns, bool is_newest);
  void set_paused(bool paused);
  bool is_meant_by(const protocol::ControlRequest& request) const;
  bool has_stopped_early() const { return is_damaged_ || abandoned() != protocol::Abandoned::no; }

  // Lets it go on untraced. Its figures stay as they are, with these findings.
  void detach(inspect::Findings findings);
  bool is_detached() const { return abandoned_before_detach_.has_value(); }

  // In findings.cpp.
  inspect::Inspection& inspection() { return inspection_; }
  // A worker reads its state, so its rings wait.
  bool is_being_inspected() const { return inspection_.stage() >= inspect::Inspection::Stage::scanning; }
  // False if another look into it is under way. Then call advance_snapshot() until it gives the findings.
  bool begin_snapshot(inspect::Depth depth, bool is_urgent);
  std::optional<inspect::Findings> advance_snapshot(inspect::Depth depth);
  // Takes the next step of its exit, if it is exiting. True once, when the caller must see that it gets its answer.
  bool advance_exit();

  // Likewise true once, if it is the first process of the collector's container and waits after a fatal signal.
  bool take_crash_of_init();
  bool is_exiting() const { return state_.exit.has_value(); }
  bool is_running() const { return !at_exit_ && !has_taken_crash_; }
  // Lets it go on, with a line to print if `complaint` is not empty. Callable from any thread, also after its end.
  std::function<void(const std::string& complaint)> answerer() const;

  // Takes in the last of its records after its end, and returns whether its figures have changed.
  bool close();
  bool is_closed() const { return is_closed_; }
  std::optional<int> wait_status() const;
  // Fills in the figures as they stand.
  void describe(profile::Process& process);
  uint64_t lost_events() const { return is_damaged_ ? 0 : header().lost_events.load(); }

 private:
  symbols::ModuleId module_loaded(symbols::ModuleFile file, uint64_t address) override;
  symbols::UnwindSections unwind_sections(const track::MemorySource& module) override;
  void assembly_mapped(const jit::FileMapping& mapping) override { runtime_->assembly_mapped(mapping); }
  void launched(int64_t pid, uint64_t time_ns, std::string path, std::vector<std::string> command) override;
  void launch_failed(int64_t pid) override;
  void child_ended(int64_t pid, int wait_status, uint64_t time_ns) override;
  void warn(std::string text) override;
  void add_notice(const profile::Notice& notice) override;
  std::vector<protocol::Word> answer_patching(track::MemorySource& module, protocol::PatchStep step,
                                              protocol::Word argument) override;

  protocol::ProcessHeader& header() const { return memory_->header(); }
  protocol::Abandoned abandoned() const { return abandoned_before_detach_.value_or(header().abandoned.load()); }
  void map_new_rings();
  void give_up(const std::string& reason);
  std::string link_to_program(const std::string& executable);
  void read_status();
  void look_for_unknown_filter(uint32_t filters);
  void poll_runtime();
  void read_thread_names();
  void report_once();
  void report_abandonment();
  bool has_every_block() const;
  std::optional<inspect::Undetermined> why_not_scanned() const;
  void lend_state(inspect::Depth wanted);
  void take_last_look();
  void describe_findings(profile::Process& process) const;
  // A pid from the process as the collector sees it, if that can be known.
  std::optional<int64_t> translate(int64_t pid) const;

  Arrival arrival_;
  std::shared_ptr<ProcessMemory> memory_;
  ProcessTree& processes_;
  patch::Patcher& patcher_;
  std::shared_ptr<jit::RuntimeWatcher> runtime_;
  decode::ProcessState state_;
  protocol::SessionPage& page_;
  std::deque<platform::Mapping> ring_mappings_;
  uint32_t mapped_rings_ = 0;
  uint32_t first_of_last_mapping_ = 0;
  decode::RingMerger merger_{state_};
  inspect::Inspection inspection_;
  std::optional<inspect::Findings> at_exit_;  // Or at `detach`.
  std::optional<protocol::Abandoned> abandoned_before_detach_;
  uint64_t peak_rss_bytes_ = 0;
  uint64_t next_rss_ns_ = 0;
  uint64_t next_poll_ns_ = 0;
  uint64_t exit_ns_ = 0;
  int64_t last_checked_tid_ = 0;
  bool is_damaged_ = false;
  bool was_paused_ = false;
  bool has_runtime_gap_ = false;
  bool has_reported_ = false;
  bool is_closed_ = false;
  bool is_in_snapshot_ = false;
  bool has_taken_crash_ = false;
};

}  // namespace tracelens::server
