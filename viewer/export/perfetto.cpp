// The JSON trace event format, which Perfetto and chrome://tracing open.
#include <fmt/format.h>

#include "base/json_writer.h"
#include "collector/profile/schema.h"
#include "viewer/export/export.h"
#include "viewer/query/caveats.h"
#include "viewer/query/names.h"
#include "viewer/report/json_parts.h"

namespace tracelens::viewer {
namespace {

struct Counter {
  std::string_view name;
  uint64_t profile::TimePoint::*member;
  bool is_estimated_by_sampling;
};

constexpr std::array kCounters{Counter{"heap", &profile::TimePoint::heap_bytes, true},
                               Counter{"RSS", &profile::TimePoint::rss_bytes, false},
                               Counter{"GC heap", &profile::TimePoint::gc_bytes, false}};

class TraceWriter {
 public:
  TraceWriter(const Profile& profile, JsonWriter& json) : profile_(profile), json_(json) {}

  void write(const Process& process) {
    pid_ = process.pid;
    event("M", "process_name", pid_, process.start_ns, [&] { argument("name", program_name(process)); });
    for (const profile::Thread& thread : process.threads) {
      if (thread.tid == 0) continue;
      event("M", "thread_name", thread.tid, process.start_ns, [&] { argument("name", thread.name); });
    }
    event("X", program_name(process), pid_, process.start_ns, [&] {
      write_time("dur", process.end_ns - std::min(process.start_ns, process.end_ns));
      json_.key("args").object([&] {
        json_.field("command", command_line(process));
        json_.field("parent_pid", process.parent_pid);
        json_.field("ending", profile::kEndingNames.at(index(process.ending)));
        json_.field("status", process.status);
        if (!process.untraced.empty()) return json_.field("untraced", process.untraced);
        write_heap(json_, heap_totals(process), process.leaks.has_value(), "allocations", saw_every_block(profile_));
      });
    });
    for (const Counter& counter : kCounters) write_counter(process, counter);
  }

 private:
  void write_counter(const Process& process, const Counter& counter) {
    const bool is_estimate = counter.is_estimated_by_sampling && profile_.sample_bytes > 0;
    const std::string name = fmt::format("{}{}", counter.name, is_estimate ? " (estimated)" : "");
    const auto point = [&](uint64_t time_ns, uint64_t bytes) {
      event("C", name, pid_, time_ns, [&] { argument("bytes", bytes); });
    };
    bool started = false;
    for (const profile::TimePoint& bucket : process.timeline) {
      // Only the heap is known in every bucket: for the others 0 means not read.
      if (bucket.*counter.member == 0 && counter.member != &profile::TimePoint::heap_bytes) continue;
      point(bucket.time_ns, bucket.*counter.member);
      started = true;
    }
    // A counter keeps its last value to the end of the trace, but the memory went with the process.
    if (started && process.ending != profile::Ending::running) {
      point(std::max(process.end_ns, process.timeline.back().time_ns), 0);
    }
  }

  template <class Rest>
  void event(std::string_view phase, std::string_view name, int64_t tid, uint64_t time_ns, Rest rest) {
    json_.object([&] {
      json_.field("ph", phase);
      json_.field("name", name);
      json_.field("pid", pid_);
      json_.field("tid", tid);
      write_time("ts", time_ns);
      rest();
    });
  }

  void argument(std::string_view name, const auto& value) {
    json_.key("args").object([&] { json_.field(name, value); });
  }

  // In microseconds.
  void write_time(std::string_view name, uint64_t ns) {
    json_.key(name).literal(fmt::format("{}.{:03}", ns / 1000, ns % 1000));
  }

  const Profile& profile_;
  JsonWriter& json_;
  int64_t pid_ = 0;
};

}  // namespace

void export_perfetto(const Profile& profile, const Narrowing& narrowing, const ExportOptions& /*options*/,
                     const Sink& sink) {
  const Selection selection(profile, narrowing);
  JsonWriter json(sink);
  TraceWriter trace(profile, json);
  json.object([&] {
    json.key("traceEvents").array(selection.processes(), [&](uint32_t process) {
      trace.write(profile.processes[process]);
    });
    json.field("displayTimeUnit", "ms");
    json.key("otherData").object([&] { write_provenance(json, profile); });
  });
  json.end_line();
  json.flush();
}

}  // namespace tracelens::viewer
