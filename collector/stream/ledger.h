// All that is known of one process from its records.
#pragma once

#include <map>

#include "collector/books/call_books.h"
#include "collector/books/heap_books.h"
#include "collector/books/mapping_books.h"
#include "collector/books/timeline.h"
#include "collector/stream/clock.h"
#include "collector/stream/event_log.h"
#include "collector/stream/stack_decoder.h"

namespace tracelens::stream {

// What the processes of a session have in common.
struct Commons {
  Commons(const wire::Settings& given, bool use_os_clock);

  Clock clock;
  wire::Settings settings;
  books::StackTree tree;
  StackDecoder stacks{tree};
  naming::Locations locations;
  books::Strings strings;
  std::optional<EventLog> events;
  uint64_t max_memory = UINT64_MAX;
};

// What a process says that concerns more than its own books. Pids are in its own namespace.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual naming::ModuleId module_loaded(symbols::ModuleFile file, uint64_t address) = 0;
  virtual void assembly_mapped(const jit::FileMapping& mapping) = 0;
  virtual void launched(int64_t pid, uint64_t time_ns, std::string path, std::vector<std::string> command) = 0;
  virtual void launch_failed(int64_t pid) = 0;
  virtual void child_ended(int64_t pid, int wait_status, uint64_t time_ns) = 0;
  virtual void warn(std::string text) = 0;
};

// A thread is in exit, and waits for an answer.
struct ExitNotice {
  int status = 0;
  uint64_t thread = 0;  // The address of its wire::StoppedThread.
};

struct Ledger {
  static constexpr size_t kMaxThreads = 1000;

  Ledger(Commons& commons, Listener& listener, int64_t pid, uint64_t start_ns,
         std::shared_ptr<jit::RuntimeWatcher> runtime);

  // The index of a thread that has just started, or of the entry that stands for all past the limit.
  uint32_t add_thread(int64_t tid, std::string name);
  void name_thread(int64_t tid, std::string name);
  void add_call(int64_t tid, const books::Call& call);
  void add_bad_free(books::SiteKey key, uint64_t address);
  void add_managed_sample(const jit::ManagedSample& sample);
  void describe(profile::Process& process);

  Commons& commons;
  Listener& listener;
  int64_t pid;
  bool inherits_blocks = false;  // Some live blocks were never recorded: a parent's, or libunwind's.
  StackDecoder::Era era;
  naming::AddressSpace space;
  books::HeapBooks heap;
  books::Timeline timeline;
  books::CallBooks calls;
  books::MappingBooks mappings;
  std::vector<profile::Thread> threads;
  std::map<int64_t, uint32_t> thread_of_tid;
  std::map<books::SiteKey, profile::BadFree> bad_frees;
  std::map<std::pair<profile::StringId, StackId>, profile::ManagedSite> managed_sites;
  std::map<uint64_t, uint64_t> tracer_memory;  // Start and length of the library's private mappings.
  std::optional<ExitNotice> exit;
  std::string untraced;
};

std::vector<std::string> split_texts(std::string_view texts);

}  // namespace tracelens::stream
