#pragma once

#include <ctime>
#include <unordered_map>

#include "collector/symbols/dotnet/assembly_origins.h"
#include "collector/symbols/dotnet/compiled_methods.h"
#include "collector/symbols/dotnet/event_session.h"
#include "collector/symbols/dotnet/loaded_files.h"
#include "collector/symbols/dotnet/runtime_types.h"
#include "collector/symbols/dotnet/shims.h"
#include "collector/symbols/jit/generated_code.h"
#include "collector/symbols/jit/runtime_watcher.h"

namespace tracelens::jit::dotnet {

// The .NET runtime in one process. The methods and their threads are those of RuntimeWatcher.
class Runtime {
 public:
  // `coreclr_path` is the module with the virtual machine: libcoreclr, or a single-file application.
  Runtime(const Target& target, std::time_t seen, const std::string& coreclr_path);

  void assembly_mapped(const FileMapping& mapping);
  void code_seen(uint64_t address) { new_addresses_.push_back(address); }
  RuntimeUpdate poll();
  std::optional<symbols::Symbol> resolve(uint64_t address);
  std::optional<symbols::Symbol> tail_caller(const symbols::Symbol& caller, std::string_view function) {
    return shims_.between(caller, function);
  }

  // For any thread.
  const DiagnosticsSocket& diagnostics() const { return diagnostics_; }
  bool awaits_events_from(uint64_t time_ns) { return events_.awaits_events_from(time_ns); }
  // Nothing for a version whose records we do not know.
  std::optional<RuntimeTypes> types();
  // For the thread that names addresses.
  profile::Origin origin_of(const std::string& assembly) { return origins_.of(assembly); }

 private:
  void code_added(uint64_t start, uint64_t size, std::string_view entry);
  symbols::Symbol compiled(const std::string& entry, uint64_t address);
  void note_reuse(symbols::Symbol& symbol, uint64_t address, bool may_be_freed);
  std::optional<symbols::Symbol> unlisted(uint64_t address);
  const Assembly* only_assembly(const std::string& name);
  void add_line(symbols::Symbol& symbol, const MethodRecord& record, uint64_t address);
  symbols::Symbol precompiled(const FileMapping& mapping, uint64_t address);

  ProcessInfo process_;
  LoadedFiles files_{process_};
  const uint16_t format_version_;  // Of the core library's precompiled code, which tells the runtime's own version.
  CompiledMethods methods_;
  GeneratedCode code_;
  AssemblyOrigins origins_{files_};
  Shims shims_{files_, origins_};
  DiagnosticsSocket diagnostics_;
  EventSession events_{process_, files_, diagnostics_};
  std::unordered_map<uint64_t, std::string>
      first_names_;                      // Of code that may be freed, by the address that was asked for.
  std::vector<uint64_t> new_addresses_;  // Since the last poll.
  bool has_started_ = false;
  bool has_explained_names_ = false;
  bool reads_records_ = false;  // In place of a perf map.
};

}  // namespace tracelens::jit::dotnet
