// The seccomp filters of a process that is to be attached to.
#pragma once

#include <sys/types.h>

#include <optional>

#include "cli/inject/target.h"
#include "interpose/platform/bpf_linux.h"

namespace tracelens::inject {

class Sandbox {
 public:
  // From the threads' status files. Throws a refusal if the process has filters that we could not read.
  explicit Sandbox(const Target& target);

  // Threads can differ, and only one with all the filters can tell them.
  bool is_told_by(const std::string& thread_status) const;
  // From a thread that we have stopped, the first time. Throws a refusal if that fails.
  void read_filters(pid_t tid);
  // Throws a refusal unless the filters allow all that loading the library and joining a collector take.
  void require_calls(bool loads_library, bool is_musl) const;

  bool allows_restart() const;
  bool allows_look_at_signals() const;
  bool allows_memory_file() const;
  // As in TRACELENS_SECCOMP. Empty if there are none.
  std::string describe() const;

 private:
  bool allows(long number, std::initializer_list<uint64_t> arguments = {}) const;

  int64_t pid_;
  uint32_t count_ = 0;
  bool is_ours_too_ = false;  // We run under the same filters, as in one container, and make the same calls.
  std::optional<std::vector<std::vector<platform::BpfInstruction>>> filters_;
};

}  // namespace tracelens::inject
