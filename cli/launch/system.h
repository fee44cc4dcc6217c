// What `run` needs from the system to stand in for a program.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/descriptor.h"

namespace tracelens::launch {

struct Signal {
  int number = 0;
  int code = 0;  // As si_code.
  bool is_from_process = false;
  pid_t sender = 0;  // 0 for the kernel, and for a process outside our container.
  uid_t sender_user = 0;
  uint64_t value = 0;  // Given to sigqueue.
  // Such a signal counts as from a process, though it may be from the terminal.
  bool is_sender_doubtful = false;

  // Whether the two may have come from one call of kill.
  bool operator==(const Signal& other) const {
    return number == other.number &&
           (is_sender_doubtful || std::tie(code, sender, sender_user, value) ==
                                      std::tie(other.code, other.sender, other.sender_user, other.value));
  }
};

// Takes every signal that can be caught, from now on and for good, in place of its usual effect.
class SignalSource {
 public:
  SignalSource();  // Throws UserError.
  int descriptor() const { return descriptor_.get(); }
  std::optional<Signal> take() const;  // Does not wait.

 private:
  Descriptor descriptor_;
};

// Sends a signal on, with its value if it has one. False if the receiver's queue is full.
bool send_signal(pid_t receiver, const Signal& signal);

// Whether several of this signal wait in a queue, instead of merging into one.
bool is_queued(int number);

// Returns once a signal that is on its way to a whole group has reached every member.
void await_group_signals();

enum class ProcessState : uint8_t { unknown, running, waiting, stopped };
ProcessState state_of(pid_t process);

// Changes what `ps` shows of this process. The command line cannot grow.
void rename_process(const std::string& name, const std::vector<std::string>& arguments);

// Makes this process the parent of its descendants' orphans.
void adopt_orphans();

// Whether the system's own programs need another libc than libtrace.so does, as when a release runs on Alpine.
bool has_other_libc();

}  // namespace tracelens::launch
