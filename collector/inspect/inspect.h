// A look into a process's memory: which of its blocks are leaked, and what its resident pages hold.
#pragma once

#include <deque>
#include <functional>

#include "collector/decode/ring_stream.h"
#include "collector/inspect/leaks.h"
#include "collector/inspect/thread.h"
#include "collector/platform/platform.h"
#include "interpose/protocol/shared_memory.h"

namespace tracelens::inspect {

struct Subject {
  int64_t pid;
  const platform::ProcessView& view;
  const decode::ProcessState& state;
  const std::deque<decode::RingStream>& streams;
  protocol::ProcessHeader& header;
  // Call it every few milliseconds of long work. It throws Undetermined if the answer is no longer wanted.
  std::function<void()> meanwhile;
};

// Why an answer could not be trusted, as a clause.
struct Undetermined {
  std::string reason;
  const char* code = profile::unscanned::kOther;
};

// As the members of a profile::Process.
struct Findings {
  std::optional<Leaks> leaks;
  std::string leaks_unknown;
  std::string leaks_unknown_code = profile::unscanned::kOther;
  std::string suppressions;
  std::optional<profile::RssSplit> rss;

  void give_up(const Undetermined& why);
  // For a process whose heap sites are filled in.
  void describe(profile::Process& process) const;
};

// Every live block must be in `subject.state`. `threads` are all that the process has, or null if they do not stand
// still, and then leaks are known only if there is no block at all.
Findings inspect(const Subject& subject, bool with_leaks, const std::vector<Thread>* threads);

}  // namespace tracelens::inspect
