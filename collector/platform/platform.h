// What the collector needs from the system.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/descriptor.h"

namespace tracelens::platform {

// Throws a UserError that says "cannot WHAT", and why, from errno.
[[noreturn]] void fail(const char* what);

std::string own_executable();
std::string host_name();
void fill_randomly(void* bytes, size_t count);
// Whether the CPU's counter agrees between cores.
bool counter_is_reliable();
// The machine's memory, or the limit of the container if that is lower.
uint64_t memory_limit();
// Whether ProcessHandle::wait_status() knows, even when the parent has already waited.
bool tells_status_of_any_process();
// Whether a seccomp filter that the collector has inherited lets it survive ptrace and its kin.
bool may_use_debugger_calls();
// Puts /dev/null in place of stdout and stderr: always, or only where they are closed.
void close_standard_outputs(bool even_if_open);
// Closes what the collector inherited by accident, lifts its soft limits, and gives up a real-time priority.
void detach_from_parent();
// Before any thread starts. Among threads, Linux stalls for 10 to 20 ms each time it doubles the table of descriptors.
void reserve_descriptors();
void close_from(int first);
// Differs between files, and for one file after it was written to.
std::string describe_file_version(const Descriptor& file);
timespec modification_time(const struct stat& status);

// Shared memory with no name in any file system, whose size the other side cannot change. Throws UserError.
// It may come out smaller than `bytes`, under a limit on the size of files.
struct SharedFile {
  SharedFile(const std::string& label, size_t bytes);
  Descriptor descriptor;
  size_t size;
};

class Mapping {
 public:
  Mapping(const SharedFile& file, size_t offset, size_t bytes);  // Throws UserError.
  Mapping(const Mapping&) = delete;
  ~Mapping();
  void* start() const { return start_; }

 private:
  void* start_;
  size_t bytes_;
};

Descriptor listen_for_processes(const std::string& name);  // Throws UserError.
void stop_listening();                                     // Removes the socket's file, where it has one.
Descriptor connect_to_collector(const std::string& name);
struct Peer {
  Descriptor socket;
  int64_t pid = 0;
  uint32_t uid = 0;
};
std::optional<Peer> accept_peer(const Descriptor& listener);

// One process, across exec, and never another that takes its pid.
class ProcessHandle {
 public:
  explicit ProcessHandle(int64_t pid);

  int64_t pid() const { return pid_; }
  int descriptor() const { return descriptor_.get(); }  // Readable once it has ended. -1 where there is no such thing.
  bool has_ended() const;
  std::optional<int> wait_status() const;  // If the system still tells.

 private:
  int64_t pid_;
  Descriptor descriptor_;
  bool was_gone_ = false;
  mutable std::optional<int> status_;  // Where the system tells it only once.
};

// A look into one program image, through descriptors that it handed over. Any may be missing.
struct ProcessView {
  Descriptor folder;  // /proc/self,
  Descriptor memory;  // and its files mem, maps and pagemap. The kernel checks the right to them only at the open.
  Descriptor maps;
  Descriptor pagemap;
  int64_t pid = 0;  // For a system that has none.

  // A process that has changed its user cannot open its own, though the collector may.
  void open_missing();

  std::string read(const std::string& name) const;  // A file of the folder, or "".
  int64_t parent_pid() const;
  uint64_t start_ticks() const;  // Since the system's start. With the pid, it tells the process from all others.
  struct Status {
    uint64_t rss_bytes = 0;  // These two are 0 if the process has ended.
    uint64_t peak_rss_bytes = 0;
    uint32_t seccomp_filters = 0;
  };
  Status status(int64_t tid = 0) const;  // Filters are each thread's own.
  std::string thread_name(int64_t tid) const;
  std::string working_folder() const;

  // The module's file as the process sees it, whatever its root and folder. May make `path` absolute.
  Descriptor open_module(std::string& path, bool is_executable, uint64_t address) const;
};

// Why the loader would not preload us into this program, as a clause that ends in what to do. Empty if it would.
std::string why_untraceable(const std::string& path);

}  // namespace tracelens::platform
