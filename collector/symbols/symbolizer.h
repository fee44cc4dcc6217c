// Gives each location its frames, once. It runs beside the program, on the thread that writes profiles.
#pragma once

#include <set>
#include <tuple>

#include "collector/profile/string_table.h"
#include "collector/symbols/locations.h"
#include "collector/symbols/python/names.h"

namespace tracelens::symbols {

// A profile whose nodes hold a LocationId where they should hold a FrameId, and which has no frames yet.
struct UnnamedProfile {
  profile::Profile profile;
  // By index of process, for those with generated code that are running or have ended since the last draft.
  struct Runtime {
    std::shared_ptr<jit::RuntimeWatcher> watcher;
    bool has_ended = false;
  };
  std::map<size_t, Runtime> runtimes;
};

class Symbolizer {
 public:
  Symbolizer();

  void learn(NewLocations news);
  // Reads the names of the modules that no stack has needed yet, so as to hold none of their files.
  void close_files();
  profile::Profile finish(UnnamedProfile draft);

 private:
  struct Module {
    profile::Module row;
    symbols::ModuleFile file;
    std::unique_ptr<symbols::ModuleSymbols> symbols;  // Opened on first use.
  };
  using FrameKey = std::tuple<profile::StringId, profile::StringId, profile::StringId, uint32_t, profile::FrameId,
                              profile::Origin, bool>;

  profile::FrameId intern(const symbols::Symbol& symbol, profile::FrameId inlined_into = {}, bool inferred = false);
  symbols::ModuleSymbols& symbols_of(size_t module);
  profile::FrameId name_in_module(const Location& location);
  void limit_descriptors();
  bool name_generated(size_t id, const Location& location);
  void add_tail_callers(UnnamedProfile& draft);
  profile::FrameId tail_caller(profile::FrameId caller, const std::string& function, jit::RuntimeWatcher* runtime);

  std::vector<Module> modules_;
  std::set<size_t> unused_modules_;  // Those that still hold their descriptor.
  python::Names python_names_;
  profile::StringTable strings_;
  std::vector<profile::Frame> frames_{profile::Frame{}};
  std::map<FrameKey, profile::FrameId> frame_ids_;
  std::vector<profile::FrameId> frame_of_location_;
  std::map<size_t, Location> unnamed_;
  std::map<std::pair<profile::FrameId, std::string>, profile::FrameId> tail_callers_;
};

}  // namespace tracelens::symbols
