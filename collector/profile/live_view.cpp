#include "collector/profile/live_view.h"

#include <cstring>

namespace tracelens::profile {
namespace {

// Each lists a type's members once, for both directions.
void visit_members(auto& visit, LiveQuery& query) {
  visit(query.viewer, query.pid, query.takes_sample, query.restarts_growth, query.lists_processes, query.order,
        query.most_rows, query.search, query.path);
}
void visit_members(auto& visit, LiveRow& row) { visit(row.line, row.function, row.place, row.callers, row.figures); }
void visit_members(auto& visit, LiveProcessRow& row) {
  visit(row.pid, row.parent_pid, row.own_pid, row.start_ticks, row.command, row.live_bytes, row.rss_bytes);
}
void visit_members(auto& visit, LiveSummary& summary) {
  visit(summary.process, summary.start_ns, summary.time_ns, summary.interval_ns, summary.growth_ns,
        summary.next_sample_after_ns, summary.peak_bytes, summary.totals, summary.timeline, summary.caveats);
}
void visit_members(auto& visit, LiveView& view) {
  visit(view.state, view.summary, view.rows, view.row_count, view.process_count, view.processes);
}

// Passes each plain value to `Bytes::copy`, and each list's length before its items.
template <class Bytes>
struct LiveCodec : Bytes {
  void operator()(auto&... values) { (visit(values), ...); }

  template <class Value>
  void visit(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      Bytes::copy(&value, sizeof value);
    } else if constexpr (requires { value.resize(0); }) {
      uint64_t length = value.size();
      visit(length);
      value.resize(Bytes::checked_length(length));
      for (auto& item : value) visit(item);
    } else {
      visit_members(*this, value);
    }
  }
};

struct OutgoingBytes {
  void copy(const void* value, size_t size) { bytes.append(static_cast<const char*>(value), size); }
  static uint64_t checked_length(uint64_t length) { return length; }

  std::string bytes;
};

struct IncomingBytes {
  void copy(void* value, size_t size) {
    if (checked_length(size) == 0) return;
    std::memcpy(value, rest.data(), size);
    rest.remove_prefix(size);
  }
  // No item takes less than a byte.
  uint64_t checked_length(uint64_t length) {
    is_cut |= length > rest.size();
    return is_cut ? 0 : length;
  }

  std::string_view rest;
  bool is_cut = false;
};

std::string encode_members(auto& value) {
  LiveCodec<OutgoingBytes> codec;
  codec(value);
  return std::move(codec.bytes);
}

template <class Value>
std::optional<Value> decode_members(std::string_view bytes) {
  LiveCodec<IncomingBytes> codec{{bytes}};
  Value value;
  codec(value);
  if (codec.is_cut || !codec.rest.empty()) return std::nullopt;
  return value;
}

}  // namespace

std::string encode(LiveQuery query) { return encode_members(query); }
std::string encode(LiveView view) { return encode_members(view); }
std::optional<LiveQuery> decode_live_query(std::string_view bytes) { return decode_members<LiveQuery>(bytes); }
std::optional<LiveView> decode_live_view(std::string_view bytes) { return decode_members<LiveView>(bytes); }

}  // namespace tracelens::profile
