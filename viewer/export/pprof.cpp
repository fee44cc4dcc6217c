// The protocol buffer of github.com/google/pprof, proto/profile.proto. It is written a field at a time, uncompressed.
#include <array>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "base/text.h"
#include "collector/profile/name_sources.h"
#include "viewer/export/export.h"
#include "viewer/query/caveats.h"

namespace tracelens::viewer {
namespace {

using protozero::pbf_writer;

// Field numbers, message by message.
// clang-format off
enum : uint32_t { kSampleType = 1, kSample, kMapping, kLocation, kFunction, kString, kTime = 9, kDuration, kPeriodType,
                  kPeriod, kComment, kDefaultSampleType };
enum : uint32_t { kTypeName = 1, kTypeUnit };
enum : uint32_t { kSampleLocations = 1, kSampleValues, kSampleLabel };
enum : uint32_t { kLabelKey = 1, kLabelText };
enum : uint32_t { kMappingId = 1, kMappingLimit = 3, kMappingFile = 5, kMappingBuildId, kHasFunctions,
                  kHasFiles, kHasLines, kHasInlinedFrames };
enum : uint32_t { kLocationId = 1, kLocationMapping, kLocationAddress, kLocationLine };
enum : uint32_t { kLineFunction = 1, kLineNumber };
enum : uint32_t { kFunctionId = 1, kFunctionName, kFunctionSystemName, kFunctionFile };
// clang-format on

class PprofWriter {
 public:
  PprofWriter(const Profile& profile, const Sink& sink)
      : profile_(profile), sink_(sink), located_(profile.frames.size()) {
    text("");
  }

  void write_header() {
    value_type(kSampleType, "alloc_objects", "count");
    value_type(kSampleType, "alloc_space", "bytes");
    value_type(kSampleType, "inuse_objects", "count");
    value_type(kSampleType, "inuse_space", "bytes");
    value_type(kPeriodType, "space", "bytes");
    number(kPeriod, std::max<uint64_t>(profile_.sample_bytes, 1));
    number(kDefaultSampleType, text("inuse_space"));
    number(kTime, static_cast<uint64_t>(profile_.start_unix_ms) * 1'000'000);
    for (const std::string& note : caveats(profile_)) number(kComment, text(note));
  }

  // pprof takes the first mapping for the program, and the file on its command line for that mapping's.
  void write_program(const Process& process) {
    std::vector<bool> is_used(profile_.nodes.size());
    for (const StackId stack : process.heap_sites.stack) is_used[index(stack)] = true;
    for (size_t node = is_used.size(); node-- > 1;) {
      if (!is_used[node]) continue;
      is_used[index(profile_.nodes[node].parent)] = true;
      const Frame& frame = profile_[profile_.nodes[node].frame];
      if (frame.origin != profile::Origin::application) continue;
      mapping(frame);
      return;
    }
  }

  // As in Go's profiles the allocator is no frame, so that `top` lists its callers.
  void write_sample(const HeapSite& site, const Labels& labels) {
    std::vector<uint64_t> locations;
    for (StackId stack = site.stack; stack != StackId::empty; stack = profile_[stack].parent) {
      if (profile_[stack].frame != profile::FrameId::none) locations.push_back(location(profile_[stack].frame));
    }
    if (locations.empty()) locations.push_back(bare_location(site.function));
    std::vector<std::pair<uint64_t, uint64_t>> tags{
        {text("allocator"), text(profile_[site.function])},
        {text("pid"), text(std::to_string(profile_.processes[site.process].pid))}};
    for (const auto& [key, value] : labels) tags.emplace_back(text(key), text(value));
    const std::array values{site.count, site.bytes, site.unfreed_blocks, site.unfreed_bytes};
    message(kSample, [&](pbf_writer& sample) {
      sample.add_packed_uint64(kSampleLocations, locations.begin(), locations.end());
      sample.add_packed_uint64(kSampleValues, values.begin(), values.end());
      for (const auto& [key, value] : tags) {
        pbf_writer label(sample, kSampleLabel);
        label.add_uint64(kLabelKey, key);
        label.add_uint64(kLabelText, value);
      }
    });
  }

 private:
  template <class Fill>
  void emit(Fill fill) {
    std::string bytes;
    pbf_writer top(bytes);
    fill(top);
    sink_(bytes);
  }

  template <class Fill>
  void message(uint32_t field, Fill fill) {
    emit([&](pbf_writer& top) {
      pbf_writer inner(top, field);
      fill(inner);
    });
  }

  void number(uint32_t field, uint64_t value) {
    emit([&](pbf_writer& top) { top.add_uint64(field, value); });
  }

  void value_type(uint32_t field, const std::string& name, const std::string& unit) {
    message(field, [&](pbf_writer& type) {
      type.add_uint64(kTypeName, text(name));
      type.add_uint64(kTypeUnit, text(unit));
    });
  }

  // These return an id, and write the entry if it is new. pprof prints strings to a terminal as they are.
  uint64_t text(const std::string& content) {
    const auto [found, is_new] = strings_.try_emplace(content, strings_.size());
    if (is_new) emit([&](pbf_writer& top) { top.add_string(kString, printable(content)); });
    return found->second;
  }

  // A mapping from 0 without end tells pprof that addresses are the file's own. Processes load a module at different
  // places, so they could share no other.
  uint64_t mapping(const Frame& frame) {
    const auto [found, is_new] = mappings_.try_emplace({frame.module, frame.module_index}, mappings_.size() + 1);
    const uint64_t id = found->second;
    if (!is_new) return id;
    const profile::Module* module = frame.module_index ? &profile_.modules[*frame.module_index] : nullptr;
    message(kMapping, [&](pbf_writer& entry) {
      entry.add_uint64(kMappingId, id);
      entry.add_uint64(kMappingFile, text(profile_[frame.module]));
      if (module != nullptr) {
        entry.add_uint64(kMappingLimit, UINT64_MAX);
        entry.add_uint64(kMappingBuildId, text(module->build_id));
      }
      // pprof looks for names only in a mapping that claims none of these.
      if (module != nullptr && profile::name_source(module->names) < profile::NameSource::symbols) return;
      for (const uint32_t known : {kHasFunctions, kHasFiles, kHasLines, kHasInlinedFrames}) entry.add_bool(known, true);
    });
    return id;
  }

  uint64_t function(profile::StringId name, profile::StringId file) {
    const auto [found, is_new] = functions_.try_emplace(std::pair(name, file), functions_.size() + 1);
    const uint64_t id = found->second;
    if (!is_new) return id;
    message(kFunction, [&](pbf_writer& entry) {
      entry.add_uint64(kFunctionId, id);
      entry.add_uint64(kFunctionName, text(profile_[name]));
      entry.add_uint64(kFunctionSystemName, text(profile_[name]));
      entry.add_uint64(kFunctionFile, text(profile_[file]));
    });
    return id;
  }

  void write_location(uint64_t id, const Frame& innermost) {
    message(kLocation, [&](pbf_writer& entry) {
      entry.add_uint64(kLocationId, id);
      entry.add_uint64(kLocationMapping, mapping(innermost));
      if (innermost.module_index) entry.add_uint64(kLocationAddress, innermost.offset);
      for (const Frame* frame = &innermost; frame != profile_.frames.data(); frame = &profile_[frame->inlined_into]) {
        pbf_writer line(entry, kLocationLine);
        line.add_uint64(kLineFunction, function(frame->function, frame->file));
        line.add_uint64(kLineNumber, frame->line);
      }
    });
  }

  uint64_t location(profile::FrameId frame) {
    if (!located_[index(frame)]) write_location(index(frame), profile_[frame]);
    located_[index(frame)] = true;
    return index(frame);
  }

  uint64_t bare_location(profile::StringId name) {
    const auto [found, is_new] = bare_locations_.try_emplace(name, located_.size() + bare_locations_.size());
    if (is_new) write_location(found->second, Frame{.function = name});
    return found->second;
  }

  const Profile& profile_;
  const Sink& sink_;
  std::unordered_map<std::string, uint64_t> strings_;
  std::map<std::pair<profile::StringId, std::optional<uint32_t>>, uint64_t> mappings_;
  std::map<std::pair<profile::StringId, profile::StringId>, uint64_t> functions_;
  std::map<profile::StringId, uint64_t> bare_locations_;
  std::vector<bool> located_;  // By frame.
};

}  // namespace

void export_pprof(const Profile& profile, const Narrowing& narrowing, const ExportOptions& options, const Sink& sink) {
  // Two calls that read the same now may get different lines from a debug file.
  const Query query(profile, narrowing, Fingerprints(profile, [&](const Frame& frame) {
                      return hash_pair(0, static_cast<uint64_t>(&frame - profile.frames.data()));
                    }));
  PprofWriter writer(profile, sink);
  writer.write_header();
  const auto allocations = [&](uint32_t process) { return query.process(process).totals.allocations; };
  if (!query.processes().empty())
    writer.write_program(query.process(std::ranges::max(query.processes(), {}, allocations)));
  for (const uint32_t process : query.processes()) {
    for (const HeapSite& site : query.heap_sites({&process, 1})) writer.write_sample(site, options.labels);
  }
}

}  // namespace tracelens::viewer
