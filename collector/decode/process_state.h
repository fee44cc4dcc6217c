// All that is known of one process from its records.
#pragma once

#include <map>
#include <mutex>

#include "collector/decode/annotations.h"
#include "collector/decode/clock.h"
#include "collector/decode/event_log.h"
#include "collector/decode/scan_advice.h"
#include "collector/decode/stack_decoder.h"
#include "collector/symbols/native/unwind_sections.h"
#include "collector/track/call_tracker.h"
#include "collector/track/heap_tracker.h"
#include "collector/track/managed_origins.h"
#include "collector/track/mapping_tracker.h"
#include "collector/track/memory_sources.h"
#include "collector/track/timeline.h"
#include "interpose/protocol/patch.h"

namespace tracelens::decode {

// What the processes of a session have in common.
struct SharedState {
  SharedState(const protocol::Settings& given, bool use_os_clock);

  Clock clock;
  protocol::Settings settings;
  track::StackTree tree;
  StackDecoder stacks{tree};
  StepCache steps;
  symbols::Locations locations;
  profile::StringTable strings;
  std::map<symbols::ModuleId, uint32_t> allocators_in_module;  // Of those that inspect/hidden_heaps has searched.
  std::map<std::pair<std::string, std::string>, std::string> links_to_programs;  // By executable and first argument.
  std::optional<EventLog> events;
  uint64_t max_memory = UINT64_MAX;
  // For all of this and for the Listener, while several processes are drained at once.
  std::recursive_mutex mutex;

  // Where each executable has its __lsan_default_suppressions, or 0. The threads that scan use this, at any time.
  std::map<symbols::ModuleId, uint64_t> suppression_functions;
  std::mutex suppressions_mutex;
};

// What a process says that concerns more than its own figures. Pids are in its own namespace.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual symbols::ModuleId module_loaded(symbols::ModuleFile file, uint64_t address) = 0;
  virtual symbols::UnwindSections unwind_sections(const track::MemorySource& /*module*/) { return {}; }
  virtual void assembly_mapped(const jit::FileMapping& mapping) = 0;
  virtual void launched(int64_t pid, uint64_t time_ns, std::string path, std::vector<std::string> command) = 0;
  virtual void launch_failed(int64_t pid) = 0;
  virtual void child_ended(int64_t pid, int wait_status, uint64_t time_ns) = 0;
  virtual void warn(std::string text) = 0;
  virtual void add_notice(const profile::Notice& notice) = 0;
  virtual std::vector<protocol::Word> answer_patching(track::MemorySource& /*module*/, protocol::PatchStep /*step*/,
                                                      protocol::Word /*argument*/) {
    return {};
  }
};

// A thread is in exit, and waits for an answer.
struct ExitNotice {
  int status = 0;
};

struct ProcessState {
  static constexpr size_t kMaxThreads = 1000;

  ProcessState(SharedState& shared, Listener& listener, int64_t pid, uint64_t start_ns,
               std::shared_ptr<jit::RuntimeWatcher> runtime);

  // The index of a thread that has just started, or of the entry that stands for all past the limit.
  uint32_t add_thread(int64_t tid, std::string name);
  void name_thread(int64_t tid, std::string name);
  void add_call(int64_t tid, const track::CallEvent& call);
  void add_bad_free(track::SiteKey key, uint64_t address);
  void add_managed_sample(const jit::ManagedSample& sample);
  void describe(profile::Process& process);

  // Whether other threads are draining other processes. This one then has a cache of its own, which needs no lock.
  void set_beside_others(bool is_so);
  std::unique_lock<std::recursive_mutex> lock_shared() {
    ++uses_of_shared;
    return is_beside_others ? std::unique_lock(shared.mutex) : std::unique_lock<std::recursive_mutex>();
  }

  SharedState& shared;
  Listener& listener;
  int64_t pid;
  bool inherits_blocks = false;   // Some live blocks were never recorded: a parent's, or libunwind's.
  bool has_older_blocks = false;  // From before an `attach`. Not even the library knows them.
  bool is_beside_others = false;
  uint64_t uses_of_shared = 0;  // By new stacks and by messages, whether or not they took the lock.
  StackDecoder::Era era;
  StepCache* steps = &shared.steps;
  std::optional<StepCache> own_steps;
  symbols::AddressSpace space;
  track::HeapTracker heap;
  track::Timeline timeline;
  track::CallTracker calls;
  track::MappingTracker mappings;
  track::MemorySources sources;
  ScanAdvice advice;
  Annotations annotations;
  std::vector<profile::Thread> threads;
  std::map<int64_t, uint32_t> thread_of_tid;
  std::map<track::SiteKey, profile::BadFree> bad_frees;
  std::map<std::pair<profile::StringId, StackId>, profile::ManagedSite> managed_sites;
  track::ManagedOrigins managed_origins;
  std::map<uint64_t, uint64_t> tracer_memory;  // Start and length of the library's private mappings.
  std::optional<ExitNotice> exit;
  std::string untraced;
  std::string started_as;  // Of its executable: see profile::Module.
};

std::vector<std::string> split_texts(std::string_view texts);

}  // namespace tracelens::decode
