// A look into a process's memory: which of its blocks are leaked, and what its resident pages hold.
#pragma once

#include <deque>
#include <functional>

#include "collector/decode/ring_stream.h"
#include "collector/inspect/leaks.h"
#include "collector/inspect/spans.h"
#include "collector/inspect/thread.h"
#include "collector/platform/platform.h"
#include "interpose/protocol/shared_memory.h"

namespace tracelens::inspect {

struct GcGraph;
struct HeapGraph;

// Each includes those before it.
enum class Depth : uint8_t { nothing, resident_memory, leaks, holders };

// Whether a snapshot reads the objects of a .NET process.
enum class GcWalk : uint8_t { none, at_once, after_collection };

struct Subject {
  int64_t pid;
  const platform::ProcessView& view;
  const decode::ProcessState& state;
  const std::deque<decode::RingStream>& streams;
  protocol::ProcessHeader& header;
  // Call it every few milliseconds of long work. It throws Undetermined if the answer is no longer wanted.
  std::function<void()> meanwhile;
  uint64_t budget = 0;  // For this scan, in place of --max-memory, unless it is 0.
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
  bool reads_free_space = false;    // After `attach`, under an allocator whose records are not understood.
  bool reads_dead_objects = false;  // In .NET, when the process had to be stopped in the middle of a collection.
  std::string suppressions;
  std::optional<profile::RssSplit> rss;
  std::optional<std::vector<profile::ThreadStacks>> thread_stacks;
  SpanSet gc_heap;                    // Where it lies, in .NET.
  std::shared_ptr<HeapGraph> graph;   // For Depth::holders, if there are `leaks`.
  std::shared_ptr<GcGraph> gc_graph;  // For Depth::holders in .NET, with or without them.

  void give_up(const Undetermined& why);
  // For a process whose heap sites are filled in.
  void describe(profile::Process& process) const;
};

// Every live block must be in `subject.state`. `threads` are all that the process has, or null if they do not stand
// still, and then leaks are known only if there is no block at all.
Findings inspect(const Subject& subject, Depth depth, const std::vector<Thread>* threads);

// Adds to a graph what can wait until the process runs again. `subject.state` is as it was for inspect().
void complete_graph(const Subject& subject, HeapGraph& graph);

}  // namespace tracelens::inspect
