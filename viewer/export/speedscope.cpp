#include <fmt/format.h>

#include "base/json_writer.h"
#include "viewer/export/export.h"
#include "viewer/export/flames.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

// One entry for each function name, made when it is first used.
class FrameTable {
 public:
  explicit FrameTable(const Profile& profile) : profile_(profile), by_string_(profile.strings.size(), kNone) {}

  uint32_t find(std::string_view name, std::string_view file = {}) {
    const auto [found, is_new] = by_name_.try_emplace(name, entries_.size());
    if (is_new) entries_.emplace_back(name, file);
    return found->second;
  }

  uint32_t find(profile::StringId name, profile::StringId file = {}) {
    uint32_t& entry = by_string_[index(name)];
    if (entry == kNone) entry = find(profile_[name], profile_[file]);
    return entry;
  }

  void write(JsonWriter& json) const {
    json.array(entries_, [&](const auto& entry) {
      json.object([&] {
        json.field("name", entry.first);
        if (!entry.second.empty()) json.field("file", entry.second);
      });
    });
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  const Profile& profile_;
  std::vector<uint32_t> by_string_;
  std::map<std::string_view, uint32_t> by_name_;
  std::vector<std::pair<std::string_view, std::string_view>> entries_;
};

void write_view(JsonWriter& json, const Profile& profile, const Flames& flames, const Measure& by, FrameTable& table) {
  json.field("type", "sampled");
  const std::string remark = profile.sample_bytes > 0 && by != kCalls ? "estimated" : flames.gap(by);
  json.field("name", remark.empty() ? std::string(by.title) : fmt::format("{} ({})", by.title, remark));
  json.field("unit", by.is_size ? "bytes" : "none");
  std::vector<uint64_t> weights;
  uint64_t total = 0;
  json.key("samples").open('[');
  flames.for_each(by, [&](std::string_view program, const Site& site, uint64_t weight) {
    json.open('[');
    if (!program.empty()) json.value(table.find(program));
    const auto frames = frames_of(profile, site.stack);
    for (auto id = frames.rbegin(); id != frames.rend(); ++id) {
      json.value(table.find(profile[*id].function, profile[*id].file));
    }
    json.value(table.find(site.function));
    json.close(']');
    weights.push_back(weight);
    total += weight;
  });
  json.close(']');
  json.key("weights").array(weights);
  json.field("startValue", 0);
  json.field("endValue", total);
}

}  // namespace

void export_speedscope(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options,
                       const Sink& sink) {
  const Flames flames(profile, narrowing);
  std::vector<Measure> measures(kMeasures.begin(), kMeasures.end());
  std::erase_if(measures, [&](const Measure& measure) { return !flames.knows(measure); });
  if (profile.snapshot) std::swap(measures[0], *std::ranges::find(measures, kUnfreed));
  if (options.by) {
    flames.require(*options.by);
    measures = {*options.by};
  }
  FrameTable table(profile);
  JsonWriter json(sink);
  json.object([&] {
    json.field("$schema", "https://www.speedscope.app/file-format-schema.json");
    json.field("exporter", "tracelens");
    json.field("name", profile.processes.empty() ? "" : command_line(profile.processes[0]));
    json.key("profiles").array(measures, [&](const Measure& by) {
      json.object([&] { write_view(json, profile, flames, by, table); });
    });
    json.key("shared").object([&] { table.write(json.key("frames")); });
  });
  json.end_line();
  json.flush();
}

}  // namespace tracelens::viewer
