#include "collector/symbols/dotnet/runtime.h"

#include <fmt/format.h>

#include <utility>

#include "collector/symbols/dotnet/method_names.h"
#include "collector/symbols/native/origin.h"
#include "interpose/protocol/jit_folder.h"

namespace tracelens::jit::dotnet {
namespace {

std::vector<GeneratedCode::Folder> code_folders(const Target& target, const ProcessInfo& process) {
  std::vector<GeneratedCode::Folder> folders;
  for (const char* prefix : protocol::kJitFolderPrefixes) {
    folders.push_back({fmt::format("{}{}-{}", prefix, target.session, target.own_pid), true});
  }
  // The library makes no folder for a user who has asked for a perf map.
  std::optional<std::string> chosen = process.variable("DOTNET_PerfMapJitDumpPath");
  if (!chosen) chosen = process.variable("COMPlus_PerfMapJitDumpPath");
  folders.push_back(
      {chosen && !protocol::is_jit_folder(*chosen) ? process.absolute(*chosen) : protocol::kDefaultJitFolder});
  return folders;
}

}  // namespace

Runtime::Runtime(const Target& target, std::time_t seen, const std::string& coreclr_path)
    : process_(target.pid),
      code_(process_, target.own_pid, seen, code_folders(target, process_)),
      events_(process_, target.own_pid) {
  // Every .NET program loads it, but a process that is killed may be gone before its mappings are read.
  std::string shims = coreclr_path.substr(0, coreclr_path.rfind('/') + 1) + "libSystem.Native.so";
  if (struct stat status{}; stat(shims.c_str(), &status) == 0) files_.add({.inode = status.st_ino, .path = shims});
}

// The runtime opens its perf map and its diagnostics socket before it loads its first assembly.
void Runtime::assembly_mapped(const FileMapping& mapping) {
  files_.add(mapping);
  if (!std::exchange(has_started_, true)) events_.runtime_started();
}

RuntimeUpdate Runtime::poll() {
  const bool lacks_map = !code_.look_for_files() && has_started_;
  files_.refresh_if_code_changed();
  RuntimeUpdate update = events_.take_news();
  if (lacks_map && !std::exchange(has_missed_map_, true)) {
    update.notices.push_back(
        {"managed_names",
         "methods that .NET compiled at run time have no names: it wrote no perf map. Make /tmp or /dev/shm "
         "writable, or set DOTNET_PerfMapEnabled=3 and DOTNET_PerfMapJitDumpPath to a writable folder"});
  }
  return update;
}

std::optional<symbols::Symbol> Runtime::resolve(uint64_t address) {
  if (std::optional<std::string> entry = code_.find(address)) return compiled(*entry);
  if (!files_.code_at(address)) files_.refresh_if_code_changed();
  if (std::optional<FileMapping> mapping = files_.code_at(address)) return precompiled(*mapping, address);
  return std::nullopt;
}

symbols::Symbol Runtime::compiled(const std::string& entry) {
  CompiledMethod method = parse_compiled_method(entry);
  return {.function = method.function,
          .module = method.assembly.empty() ? "[stubs]" : method.assembly,
          .origin = method.is_stub ? profile::Origin::runtime : origins_.of(method.assembly),
          .managed = true};
}

symbols::Symbol Runtime::precompiled(const FileMapping& mapping, uint64_t address) {
  uint64_t offset = address - mapping.start + mapping.offset;
  symbols::Symbol symbol{.module = std::string(assembly_stem(mapping.path)), .managed = true};
  if (const Assembly* assembly = files_.assembly(mapping)) {
    symbol.function = assembly->method_at(offset);
    if (std::string name = assembly->name(); !name.empty()) symbol.module = name;
  }
  if (symbol.function.empty()) symbol.function = fmt::format("{}+{:#x}", symbols::base_name(mapping.path), offset);
  symbol.origin = origins_.of(symbol.module);
  return symbol;
}

}  // namespace tracelens::jit::dotnet
