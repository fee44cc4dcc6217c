#include "collector/symbolize/symbolize.h"

#include <fmt/format.h>

#include <set>

#include "collector/symbolize/debug_folders.h"
#include "collector/symbolize/debuginfod.h"
#include "collector/symbolize/holder_names.h"
#include "collector/symbolize/renaming.h"
#include "collector/symbols/module_rows.h"
#include "collector/symbols/native/bytes.h"
#include "collector/symbols/native/input_file.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::symbolize {
namespace {

using profile::NameSource;
using Status = symbols::ModuleSymbols::Status;

bool is_complete(const Status& status) { return status.source == NameSource::dwarf && status.trouble.empty(); }

bool is_better(const Status& status, const Status& than) {
  return status.source > than.source || (is_complete(status) && !is_complete(than));
}

std::string_view describe_source(NameSource source) {
  if (source == NameSource::dwarf) return "names and lines";
  return source == NameSource::symbols ? "names but no lines" : "the names of exported functions only";
}

// The best that has been found for one module.
struct Outcome {
  Status status;
  std::optional<ModuleNames> names;  // None if nothing beats what the profile has.
  std::vector<std::string> setbacks;

  void add_setback(const std::string& clause) {
    if (!clause.empty() && std::ranges::find(setbacks, clause) == setbacks.end()) setbacks.push_back(clause);
  }
};

class NameSearch {
 public:
  explicit NameSearch(const Options& options) : folders_(options.folders) {
    if (options.asks_debuginfod) server_.emplace();
  }

  // The server comes last, and only if nothing here serves.
  Outcome find(const profile::Module& module, const std::set<uint64_t>& offsets) {
    Outcome outcome{{profile::name_source(module.names), "", module.trouble}};
    if (is_complete(outcome.status)) return outcome;
    // The id goes into paths, and a profile may come from anywhere.
    if (symbols::from_hex(module.build_id).size() < 2) {
      outcome.add_setback("it has no build id, so no file can be known to match. Link it with -Wl,--build-id");
      return outcome;
    }
    std::vector<std::string> paths = folders_.with_build_id(module.build_id);
    paths.emplace_back();  // The module's own path, and the system's debug files.
    if (is_cached(module.build_id)) paths.push_back(cached_debug_file(module.build_id));
    for (const std::string& path : paths) {
      if (!is_complete(outcome.status)) try_file(module, path, offsets, outcome);
    }
    if (outcome.status.source != NameSource::dwarf && server_) {
      const Debuginfod::Answer answer = server_->fetch(module.build_id);
      if (!answer.path.empty()) try_file(module, answer.path, offsets, outcome);
      outcome.add_setback(answer.failure);
    }
    if (outcome.status.source != NameSource::dwarf) outcome.add_setback(folders_.refusal(module));
    return outcome;
  }

  symbols::DebugSearch search_from(const std::string& path) {
    return {.chosen = path,
            .with_build_id = [this](const std::string& build_id) { return paths_with(symbols::to_hex(build_id)); },
            .with_name = [this](const std::string& name) { return folders_.with_name(name); }};
  }

 private:
  // An empty file stands for a 404.
  static bool is_cached(const std::string& build_id) {
    const auto file = symbols::InputFile::open(cached_debug_file(build_id));
    return file && file->size() > 0;
  }

  // For a file that a debug file refers to.
  std::vector<std::string> paths_with(const std::string& build_id) {
    if (build_id.size() < 4) return {};
    std::vector<std::string> paths = folders_.with_build_id(build_id);
    if (is_cached(build_id)) paths.push_back(cached_debug_file(build_id));
    if (paths.empty() && server_) paths.push_back(server_->fetch(build_id).path);
    return paths;
  }

  void try_file(const profile::Module& module, const std::string& path, const std::set<uint64_t>& offsets,
                Outcome& outcome) {
    const auto symbols = symbols::ModuleSymbols::open({.path = module.path,
                                                       .build_id = symbols::from_hex(module.build_id),
                                                       .search = search_from(path),
                                                       .origin = module.origin,
                                                       .started_as = module.started_as});
    symbols->prepare(offsets);
    ModuleNames names;
    for (const uint64_t offset : offsets) names[offset] = symbols->resolve(offset);
    const Status status = symbols->status();
    outcome.add_setback(status.trouble);
    if (!is_better(status, outcome.status)) return;
    outcome.status = status;
    outcome.names = std::move(names);
  }

  DebugFolders folders_;
  std::optional<Debuginfod> server_;
};

std::string describe_outcome(const profile::Module& module, const Outcome& outcome) {
  std::string line = fmt::format("{}: ", symbols::base_name(module.path));
  if (outcome.names) {
    line += fmt::format("{}, from {}", describe_source(outcome.status.source), outcome.status.path);
  } else if (is_complete(outcome.status)) {
    line += "has its names and lines already";
  } else {
    line += module.build_id.empty() ? "left as it is" : fmt::format("no debug file for build id {}", module.build_id);
  }
  if (is_complete(outcome.status)) return line;
  for (const std::string& setback : outcome.setbacks) line += "; " + setback;
  return line;
}

}  // namespace

bool symbolize_profile(profile::Profile& profile, const Options& options,
                       const std::function<void(std::string_view)>& tell) {
  NameSearch search(options);
  std::map<uint32_t, std::set<uint64_t>> offsets;
  for (const profile::Frame& frame : profile.frames) {
    if (frame.module_index) offsets[*frame.module_index].insert(frame.offset);
  }
  std::set<uint32_t> with_roots;
  for (const profile::Process& process : profile.processes) {
    for (const profile::Holder& step : process.holders) {
      if (step.module_index) with_roots.insert(*step.module_index);
    }
  }
  for (const uint32_t number : with_roots) offsets.try_emplace(number);

  std::map<uint32_t, ModuleNames> names;
  std::map<uint32_t, RootNamer> roots;
  for (const auto& [number, in_module] : offsets) {
    profile::Module& module = profile.modules[number];
    Outcome outcome = search.find(module, in_module);
    tell(describe_outcome(module, outcome));
    if (!outcome.names) continue;
    symbols::describe_names(outcome.status, module);
    names[number] = std::move(*outcome.names);
    if (with_roots.contains(number)) roots[number] = root_namer(module, outcome.status.path, search.search_from(""));
  }
  if (names.empty()) return false;
  HolderRenaming holders(profile);
  rename_frames(profile, names);
  holders.apply(roots);
  symbols::note_troubles(profile);
  return true;
}

}  // namespace tracelens::symbolize
