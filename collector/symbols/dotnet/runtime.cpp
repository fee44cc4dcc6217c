#include "collector/symbols/dotnet/runtime.h"

#include <fmt/format.h>

#include <functional>
#include <utility>

#include "collector/profile/notices.h"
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

std::string beside(const std::string& path, const char* name) { return path.substr(0, path.rfind('/') + 1) + name; }

uint16_t version_of_core_library(const LoadedFiles& files, const std::string& coreclr_path) {
  std::optional<PeImage> image = files.image(kCoreLibrary);
  if (auto file = image ? std::nullopt : symbols::InputFile::open(beside(coreclr_path, "System.Private.CoreLib.dll")))
    image = PeImage::open(image_in_file(std::move(*file)));
  return image ? ready_to_run_version(*image) : 0;
}

void set_line(symbols::Symbol& symbol, const PortablePdb& pdb, uint32_t method, std::optional<uint32_t> il_offset) {
  std::optional<SourceLine> line = il_offset ? pdb.line_at(method, *il_offset) : std::nullopt;
  if (!line) return;
  symbol.file = std::move(line->file);
  symbol.line = line->line;
}

}  // namespace

Runtime::Runtime(const Target& target, std::time_t seen, const std::string& coreclr_path)
    : process_(target.pid, target.memory),
      format_version_(version_of_core_library(files_, coreclr_path)),
      methods_(process_, il_map_format(format_version_)),
      code_(process_, target.own_pid, seen, code_folders(target, process_),
            std::bind_front(&Runtime::code_added, this)),
      diagnostics_(process_, target.own_pid) {
  // Every .NET program loads it, but a process that is killed may be gone before its mappings are read.
  std::string shims = beside(coreclr_path, "libSystem.Native.so");
  if (struct stat status{}; stat(shims.c_str(), &status) == 0) files_.add({.inode = status.st_ino, .path = shims});
  if (!target.was_running) return;
  // It has mapped its assemblies unseen, and is not asked for a perf map: switching one on can deadlock some releases.
  // Methods are named from the runtime's own records instead.
  files_.refresh();
  has_started_ = has_explained_names_ = reads_records_ = true;
  events_.runtime_started();
}

// The runtime opens its perf map and its diagnostics socket before it loads its first assembly.
void Runtime::assembly_mapped(const FileMapping& mapping) {
  FileMapping ours = mapping;
  ours.path = process_.absolute(mapping.path);
  files_.add(std::move(ours));
  if (!std::exchange(has_started_, true)) events_.runtime_started();
}

RuntimeUpdate Runtime::poll() {
  const bool lacks_map = !code_.look_for_files() && has_started_;
  files_.refresh_if_code_changed();
  // The process may have ended by the time that these are named.
  for (const uint64_t address : std::exchange(new_addresses_, {})) {
    if (address == kGcHeapAddress || files_.code_at(address) || code_.find(address)) continue;
    files_.find_unpacked_code(address);
    if (!files_.code_at(address)) methods_.search(address, files_);
  }
  RuntimeUpdate update = events_.take_news();
  if (lacks_map && !std::exchange(has_explained_names_, true)) {
    update.notices.push_back(
        {profile::notice::kManagedNames,
         "methods that .NET compiled at run time have no names: it wrote no perf map. Make /tmp or /dev/shm "
         "writable, or set DOTNET_PerfMapEnabled=3 and DOTNET_PerfMapJitDumpPath to a writable folder"});
  }
  return update;
}

std::optional<RuntimeTypes> Runtime::types() {
  if (methods_.format() == IlMapFormat::unknown) return std::nullopt;
  files_.refresh();
  return RuntimeTypes(process_, files_, format_version_ == kFormatOfDotnet8);
}

// The framework is shipped without PDBs, so its records would be of no use.
void Runtime::code_added(uint64_t start, uint64_t size, std::string_view entry) {
  const CompiledMethod method = parse_compiled_method(entry);
  if (!method.is_stub && !has_framework_name(method.assembly)) methods_.remember(start, size);
}

std::optional<symbols::Symbol> Runtime::resolve(uint64_t address) {
  if (address == kGcHeapAddress) return symbols::Symbol{.function = "[GC heap]", .origin = profile::Origin::runtime};
  if (std::optional<std::string> entry = code_.find(address)) return compiled(*entry, address);
  if (!files_.code_at(address)) files_.refresh_if_code_changed();
  if (std::optional<FileMapping> mapping = files_.code_at(address)) return precompiled(*mapping, address);
  std::optional<symbols::Symbol> symbol = unlisted(address);
  if (symbol || !reads_records_) return symbol;
  // Only a perf map names these.
  return symbols::Symbol{
      .function = "[stub or dynamic method]", .module = "[stubs]", .origin = profile::Origin::runtime, .managed = true};
}

const Assembly* Runtime::only_assembly(const std::string& name) {
  const std::optional<FileMapping> file = files_.find_assembly(name);
  return file && !files_.has_namesakes(name) ? files_.assembly(*file) : nullptr;
}

void Runtime::add_line(symbols::Symbol& symbol, const MethodRecord& record, uint64_t address) {
  const std::optional<FileMapping> file = files_.find_assembly(symbol.module);
  const PortablePdb* pdb = file ? files_.pdb(*file) : nullptr;
  const Assembly* assembly = pdb != nullptr ? only_assembly(symbol.module) : nullptr;
  if (assembly == nullptr || assembly->method(record.row) != symbol.function) return;
  set_line(symbol, *pdb, record.row, il_offset_at(record.debug_info, methods_.format(), address - record.start));
}

symbols::Symbol Runtime::compiled(const std::string& entry, uint64_t address) {
  CompiledMethod method = parse_compiled_method(entry);
  symbols::Symbol symbol{.function = method.function,
                         .module = method.assembly.empty() ? "[stubs]" : method.assembly,
                         .origin = method.is_stub ? profile::Origin::runtime : origins_.of(method.assembly),
                         .managed = true};
  const std::optional<MethodRecord> record = method.is_stub ? std::nullopt : methods_.remembered(address);
  if (record) add_line(symbol, *record, address);
  const bool is_dynamic = method.is_stub && !method.assembly.empty() && !method.function.starts_with("IL_STUB_");
  note_reuse(symbol, address, is_dynamic || (record && record->may_be_unloaded));
  return symbol;
}

// A dynamic method is freed with its delegate, and a collectible one with its context. Other code then takes its place,
// and a stack has only the address.
void Runtime::note_reuse(symbols::Symbol& symbol, uint64_t address, bool may_be_freed) {
  if (may_be_freed) first_names_.try_emplace(address, symbol.function);
  const auto first = first_names_.find(address);
  if (first == first_names_.end()) return;
  symbol.is_provisional = true;
  // Once two methods have had the address, the first name stays in doubt even if it comes back.
  if (first->second != symbol.function) first->second.clear();
  if (first->second.empty()) symbol.function += " or an earlier method at its address";
}

// The runtime garbles the address in an entry of the perf map that is not ASCII.
std::optional<symbols::Symbol> Runtime::unlisted(uint64_t address) {
  methods_.search(address, files_);
  const std::optional<MethodRecord> record = methods_.remembered(address);
  const Assembly* assembly = record ? only_assembly(record->assembly) : nullptr;
  if (assembly == nullptr) return std::nullopt;
  symbols::Symbol symbol{.function = assembly->method(record->row),
                         .module = record->assembly,
                         .origin = origins_.of(record->assembly),
                         .managed = true};
  if (symbol.function.empty()) return std::nullopt;
  add_line(symbol, *record, address);
  note_reuse(symbol, address, record->may_be_unloaded);
  return symbol;
}

symbols::Symbol Runtime::precompiled(const FileMapping& mapping, uint64_t address) {
  uint64_t offset = address - mapping.start + mapping.offset;
  symbols::Symbol symbol{.module = std::string(assembly_stem(mapping.path)), .managed = true};
  const Assembly* image = files_.assembly(mapping);
  const ReadyToRun::Place place = image != nullptr ? image->place_of(offset) : ReadyToRun::Place{};
  const std::optional<FileMapping> source = place.assembly.empty() ? mapping
                                            : files_.has_namesakes(place.assembly)
                                                ? std::nullopt
                                                : files_.find_assembly(place.assembly);
  if (const Assembly* assembly = source ? files_.assembly(*source) : nullptr) {
    symbol.function = assembly->method(place.method);
    if (std::string name = assembly->name(); !name.empty()) symbol.module = name;
    const PortablePdb* pdb = place.method != 0 ? files_.pdb(*source) : nullptr;
    if (const PrecompiledMaps* maps = pdb != nullptr ? files_.maps(mapping) : nullptr)
      set_line(symbol, *pdb, place.method, maps->il_offset(place));
  }
  if (symbol.function.empty()) symbol.function = fmt::format("{}+{:#x}", symbols::base_name(mapping.path), offset);
  symbol.origin = origins_.of(symbol.module);
  return symbol;
}

}  // namespace tracelens::jit::dotnet
