#pragma once

#include <ctime>

#include "collector/symbols/dotnet/assembly_origins.h"
#include "collector/symbols/dotnet/event_session.h"
#include "collector/symbols/dotnet/loaded_files.h"
#include "collector/symbols/dotnet/shims.h"
#include "collector/symbols/jit/generated_code.h"
#include "collector/symbols/jit/runtime_watcher.h"

namespace tracelens::jit::dotnet {

// The .NET runtime in one process. The methods and their threads are those of RuntimeWatcher.
class Runtime {
 public:
  Runtime(const Target& target, std::time_t seen, const std::string& coreclr_path);

  void assembly_mapped(const FileMapping& mapping);
  RuntimeUpdate poll();
  std::optional<symbols::Symbol> resolve(uint64_t address);
  std::optional<symbols::Symbol> tail_caller(const symbols::Symbol& caller, std::string_view function) {
    return shims_.between(caller, function);
  }

 private:
  symbols::Symbol compiled(const std::string& entry);
  symbols::Symbol precompiled(const FileMapping& mapping, uint64_t address);

  ProcessInfo process_;
  GeneratedCode code_;
  LoadedFiles files_{process_};
  AssemblyOrigins origins_{files_};
  Shims shims_{files_, origins_};
  EventSession events_;
  bool has_started_ = false;
  bool has_missed_map_ = false;
};

}  // namespace tracelens::jit::dotnet
