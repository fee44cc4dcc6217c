// A look into a process's memory: which of its blocks are leaked, and what its resident pages hold.
#pragma once

#include <deque>
#include <functional>

#include "collector/decode/ring_stream.h"
#include "collector/inspect/leaks.h"
#include "collector/platform/platform.h"
#include "interpose/protocol/shared_memory.h"

namespace tracelens::inspect {

struct Subject {
  const platform::ProcessView& view;
  const decode::ProcessState& state;
  const std::deque<decode::RingStream>& streams;
  protocol::ProcessHeader& header;
  // Brings `state` up to date, and keeps other processes' rings moving.
  std::function<void()> drain;
};

// As the members of a profile::Process.
struct Findings {
  std::optional<Leaks> leaks;
  std::string leaks_unknown;
  std::string leaks_unknown_code = profile::unscanned::kOther;
  std::string suppressions;
  std::optional<profile::RssSplit> rss;

  void give_up(const profile::Notice& reason);
  // For a process whose heap sites are filled in.
  void describe(profile::Process& process) const;
};

// The process stands still while it is scanned for leaks. The caller has made sure that its books are whole.
Findings inspect(const Subject& subject, bool with_leaks);

// Why an answer could not be trusted, as a clause.
struct Undetermined {
  std::string reason;
};

}  // namespace tracelens::inspect
