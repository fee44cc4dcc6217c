// What `top` asks of a collector, and what it gets. The collector adds up and ranks, so only a screenful travels.
#pragma once

#include <optional>
#include <string_view>

#include "collector/profile/profile.h"

namespace tracelens::profile {

enum class LiveOrder : uint8_t { live_bytes, growth, allocations, allocated_bytes, live_blocks };

// A hash of a function, module, file and line. It holds from one answer to the next.
enum class LineId : uint64_t { none };

struct LiveQuery {
  uint64_t viewer = 0;       // A random number, under which the collector keeps this viewer's earlier figures.
  int64_t pid = 0;           // As the collector sees it. 0 for the process that the request names.
  bool takes_sample = true;  // Otherwise the last sample is ranked again.
  bool restarts_growth = false;
  bool lists_processes = false;
  LiveOrder order = LiveOrder::live_bytes;
  uint64_t most_rows = 0;
  std::string search;  // Only lines whose function, file or module has this text, in either case.
  // Empty for the lines that lead their stacks. Otherwise one of those and some of its callers, whose callers are
  // wanted.
  std::vector<LineId> path;
};

struct LiveFigures {
  uint64_t live_bytes = 0;
  uint64_t live_blocks = 0;
  int64_t growth = 0;        // Of the live bytes, over LiveSummary::growth_ns.
  uint64_t allocations = 0;  // These two are of the last LiveSummary::interval_ns.
  uint64_t allocated_bytes = 0;
};

struct LiveRow {
  LineId line{};  // None for the stacks that have no further frame.
  std::string function;
  std::string place;                 // "file.c:12", "in libz.so.1", or empty.
  std::vector<std::string> callers;  // The nearest functions that all its stacks share.
  LiveFigures figures;
};

struct LiveProcessRow {
  int64_t pid = 0;
  int64_t parent_pid = 0;
  int64_t own_pid = 0;  // These two name it in other requests.
  uint64_t start_ticks = 0;
  std::vector<std::string> command;
  uint64_t live_bytes = 0;
  uint64_t rss_bytes = 0;  // 0 if it cannot be read.
};

// The whole of one process at one sample.
struct LiveSummary {
  LiveProcessRow process;
  uint64_t start_ns = 0;
  uint64_t time_ns = 0;
  uint64_t interval_ns = 0;  // Since the sample before. 0 in the first, whose rates and growth are unknown.
  uint64_t growth_ns = 0;
  uint64_t next_sample_after_ns = 0;  // Longer for a process with millions of stacks, to keep the cost low.
  uint64_t peak_bytes = 0;
  LiveFigures totals;
  std::vector<TimePoint> timeline;
  std::vector<std::string> caveats;  // Why the figures are not the whole truth.
};

struct LiveView {
  enum class State : uint8_t { starting, running, ended };

  State state = State::ended;  // Of the process that was asked for. Only a running one has a summary and rows.
  LiveSummary summary;
  std::vector<LiveRow> rows;
  uint64_t row_count = 0;  // Before the limit on rows.
  uint64_t process_count = 0;
  std::vector<LiveProcessRow> processes;  // If asked for. In order of start.
};

// Both ends are one version of tracelens on one machine. Decoding gives nothing if the bytes are cut or too many.
std::string encode(LiveQuery query);
std::string encode(LiveView view);
std::optional<LiveQuery> decode_live_query(std::string_view bytes);
std::optional<LiveView> decode_live_view(std::string_view bytes);

}  // namespace tracelens::profile
