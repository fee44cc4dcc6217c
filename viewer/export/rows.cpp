// JSON Lines, one a site. Every row has every column, and none is nested, which any engine can load.
#include <fmt/format.h>

#include "base/error.h"
#include "base/json_writer.h"
#include "viewer/export/export.h"
#include "viewer/query/caveats.h"
#include "viewer/query/leaks.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

// With the heap's fields, these are the names that a label cannot have.
constexpr auto kColumns = std::to_array<std::string_view>(
    {"time", "host", "pid", "start_time", "program", "command", "complete", "snapshot", "sample_bytes", "kind",
     "function", "caller", "stack", "mapped_bytes", "failures", "total_ns", "bytes_moved"});

struct RowFigures {
  Heap heap;
  uint64_t mapped_bytes = 0;
  CallFigures calls;
};

class RowWriter {
 public:
  RowWriter(const Query& query, const Labels& labels, JsonWriter& json)
      : profile_(query.profile()), leads_(query.leads()), labels_(labels), json_(json) {}

  void write(std::string_view kind, const Site& site, const RowFigures& figures) {
    const Process& process = profile_.processes[site.process];
    const auto frames = frames_of(profile_, site.stack);
    json_.object([&] {
      write_process(process);
      json_.field("kind", kind);
      json_.field("function", profile_[site.function]);
      json_.field("caller", function(leads_[site.stack]));
      for (const HeapField& field : kHeapFields) {
        json_.key(field.name);
        field.needs > leak_detail(process) ? json_.null() : json_.value(figures.heap.*field.member);
      }
      json_.field("mapped_bytes", figures.mapped_bytes);
      const bool is_unknown = figures.calls.count > 0 && !figures.calls.knows_outcome();
      is_unknown ? json_.key("failures").null() : json_.field("failures", figures.calls.failures());
      is_unknown ? json_.key("total_ns").null() : json_.field("total_ns", figures.calls.total_ns);
      json_.field("bytes_moved", figures.calls.bytes);
      json_.key("stack").array(frames, [&](profile::FrameId frame) { json_.value(function(frame)); });
    });
    json_.end_line();
  }

 private:
  std::string_view function(profile::FrameId frame) const { return profile_[profile_[frame].function]; }

  uint64_t epoch_seconds(uint64_t ns) const {
    return (static_cast<uint64_t>(profile_.start_unix_ms) + ns / 1'000'000) / 1000;
  }

  void write_process(const Process& process) {
    json_.field("time", epoch_seconds(process.end_ns));
    json_.field("host", profile_.host);
    json_.field("pid", process.pid);
    json_.field("start_time", epoch_seconds(process.start_ns));
    json_.field("program", program_name(process));
    json_.key("command").array(process.command);
    for (const auto& [key, value] : labels_) json_.field(key, value);
    json_.field("complete", is_incomplete(profile_) ? 0 : 1);
    json_.field("snapshot", profile_.snapshot ? 1 : 0);
    json_.field("sample_bytes", profile_.sample_bytes);
  }

  const Profile& profile_;
  const Leads& leads_;
  const Labels& labels_;
  JsonWriter& json_;
};

// Some engines ignore the case of a column's name.
std::string lower_case(std::string text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

}  // namespace

Labels parse_labels(const std::vector<std::string>& words) {
  std::vector<std::string> taken(kColumns.begin(), kColumns.end());
  for (const HeapField& field : kHeapFields) taken.emplace_back(field.name);
  Labels labels;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const std::string key = word.substr(0, equals);
    const std::string name = lower_case(key);
    if (equals == std::string::npos || name.empty() || (name[0] >= '0' && name[0] <= '9') ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
      throw UserError(fmt::format("--label: '{}' is not KEY=VALUE with a key such as release or data_center.", word));
    }
    if (std::ranges::find(taken, name) != taken.end()) {
      throw UserError(fmt::format("--label: there is already a column '{}'. Choose another key.", key));
    }
    taken.push_back(name);
    labels.emplace_back(key, word.substr(equals + 1));
  }
  return labels;
}

void export_rows(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options, const Sink& sink) {
  const Query query(profile, narrowing, Fingerprints::by_function(profile));
  JsonWriter json(sink);
  RowWriter rows(query, options.labels, json);
  for (const uint32_t process : query.processes()) {
    for (const HeapSite& site : query.heap_sites({&process, 1})) {
      rows.write(options.of_holders ? "holder" : "heap", site, {.heap = site});
    }
    for (const MappingSite& site : query.mapping_sites({&process, 1})) {
      rows.write("mapping", site, {.heap = {.count = site.count}, .mapped_bytes = site.anonymous_bytes});
    }
    for (const CallSite& site : query.call_sites({&process, 1})) {
      rows.write("call", site, {.heap = {.count = site.count}, .calls = site});
    }
  }
  json.flush();
}

}  // namespace tracelens::viewer
