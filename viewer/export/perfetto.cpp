// The JSON trace event format, which Perfetto and chrome://tracing open.
#include <fmt/format.h>

#include "collector/profile/schema.h"
#include "viewer/export/export.h"
#include "viewer/query/caveats.h"
#include "viewer/query/leaks.h"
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

double microseconds(uint64_t ns) { return static_cast<double>(ns) / 1000; }

Json trace_event(std::string_view phase, std::string_view name, const Process& process, uint64_t time_ns, Json args) {
  return {{"ph", phase},
          {"name", name},
          {"pid", process.pid},
          {"tid", process.pid},
          {"ts", microseconds(time_ns)},
          {"args", std::move(args)}};
}

Json span_event(const Profile& profile, const Process& process) {
  Json args{{"command", command_line(process)},
            {"parent_pid", process.parent_pid},
            {"ending", profile::kEndingNames.at(index(process.ending))},
            {"status", process.status}};
  if (process.untraced.empty()) {
    args.update(heap_json(heap_totals(process), leak_detail(process), "allocations"));
    if (!saw_every_block(profile)) args.erase("temporary");
  } else {
    args["untraced"] = process.untraced;
  }
  if (process.peak_rss_bytes) args["peak_rss_bytes"] = *process.peak_rss_bytes;
  Json span = trace_event("X", program_name(process), process, process.start_ns, std::move(args));
  span["dur"] = microseconds(process.end_ns - std::min(process.start_ns, process.end_ns));
  return span;
}

void add_counter(const Profile& profile, const Process& process, const Counter& counter, Json& events) {
  const bool is_estimate = counter.is_estimated_by_sampling && profile.sample_bytes > 0;
  const std::string name = fmt::format("{}{}", counter.name, is_estimate ? " (estimated)" : "");
  const size_t earlier_events = events.size();
  for (const profile::TimePoint& bucket : process.timeline) {
    // Only the heap is known in every bucket: for the others 0 means not read.
    if (bucket.*counter.member == 0 && counter.member != &profile::TimePoint::heap_bytes) continue;
    events.push_back(trace_event("C", name, process, bucket.time_ns, {{"bytes", bucket.*counter.member}}));
  }
  // A counter keeps its last value to the end of the trace, but the memory went with the process.
  if (events.size() > earlier_events && process.ending != profile::Ending::running) {
    const uint64_t end_ns = std::max(process.end_ns, process.timeline.back().time_ns);
    events.push_back(trace_event("C", name, process, end_ns, {{"bytes", 0}}));
  }
}

Json events_of(const Profile& profile, const Process& process) {
  Json events = Json::array();
  events.push_back(trace_event("M", "process_name", process, process.start_ns, {{"name", program_name(process)}}));
  for (const profile::Thread& thread : process.threads) {
    if (thread.tid == 0) continue;
    events.push_back(trace_event("M", "thread_name", process, process.start_ns, {{"name", thread.name}}));
    events.back()["tid"] = thread.tid;
  }
  events.push_back(span_event(profile, process));
  for (const Counter& counter : kCounters) add_counter(profile, process, counter, events);
  for (const profile::Mark& mark : process.marks) {
    events.push_back(trace_event("i", mark.label, process, mark.time_ns, {{"heap_bytes", mark.heap_bytes}}));
  }
  return events;
}

}  // namespace

void export_perfetto(const Profile& profile, const Narrowing& narrowing, const ExportOptions& /*options*/,
                     const Sink& sink) {
  const Selection selection(profile, narrowing);
  JsonWriter json(sink);
  json.object([&] {
    json.key("traceEvents").array(selection.processes(), [&](uint32_t process) {
      for (const Json& event : events_of(profile, profile.processes[process])) json.literal(json_text(event));
    });
    write_members(json, {{"displayTimeUnit", "ms"}, {"otherData", provenance_json(profile)}});
  });
  json.end_line();
  json.flush();
}

}  // namespace tracelens::viewer
