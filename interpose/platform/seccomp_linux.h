// The seccomp filters that the process is under. Before each system call the library runs them itself, and does without
// a call that they would not plainly allow.
//
// A filter binds only the thread that installs it and that thread's descendants. Here each counts for every thread.
#pragma once

#include <atomic>
#include <string_view>

#include "interpose/platform/bpf_linux.h"
#include "interpose/protocol/system_call_linux.h"

namespace tracelens::platform {

bool allows(std::span<const BpfInstruction> program, const protocol::SystemCall& call);
bool is_allowed(const protocol::SystemCall& call);

template <class... Arguments>
bool may_call(long number, Arguments... arguments) {
  return is_allowed(protocol::describe_call(number, arguments...));
}

// For protocol::make_system_call.
long call_if_allowed(const protocol::SystemCall& call);

struct Filter {
  const Filter* earlier;
  std::atomic<uint32_t> length;  // 0 if the kernel refused it.
  const BpfInstruction* instructions;
};

// Copies a filter, and obeys it from now on. Call it before the kernel gets the filter. With no memory for the copy,
// it refuses every call from now on, and returns null.
Filter* obey_filter(std::span<const BpfInstruction> program);
void refuse_all_calls();
// For the profile: memory could not be tested before a read.
void note_refused_probe();

// How many of the kernel's filters those stand for.
uint32_t known_filter_count();
void count_filters(int change);

// A call, or a pair of calls, that was checked against the filters of the moment.
class CheckedCalls {
 public:
  CheckedCalls();
  CheckedCalls(const CheckedCalls&) = delete;
  ~CheckedCalls();

  // For a scope that cannot hold one of these.
  static uint32_t begin();
  static void end(uint32_t ticket);
  // Before a filter is installed for all threads, waits for the calls that were checked without it.
  static void await_earlier();

 private:
  uint32_t ticket_;
};

// The filters as text, for a program that is started under them: the count, and then each in hexadecimal after a colon.
// Returns the length that the text needs, and writes it only if it fits.
size_t describe_filters(char* text, size_t capacity);
void obey_described_filters(const char* text);

}  // namespace tracelens::platform
