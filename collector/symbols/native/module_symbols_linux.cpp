#include "collector/symbols/native/module_symbols.h"

#include <unordered_map>
#include <utility>

#include "base/demangle.h"
#include "collector/symbols/native/debug_files.h"
#include "collector/symbols/native/debug_info.h"
#include "collector/symbols/native/origin.h"
#include "collector/symbols/native/symbol_table.h"

namespace tracelens::symbols {
namespace {

using profile::NameSource;

std::optional<ElfFile> open_if_built_as(std::optional<InputFile> file, const std::string& build_id) {
  std::optional<ElfFile> elf = ElfFile::open_module(std::move(file));
  if (elf && elf->build_id() != build_id && !build_id.empty()) return std::nullopt;
  return elf;
}

std::optional<ElfFile> open_module(ModuleFile& file) {
  if (file.descriptor >= 0) return open_if_built_as(InputFile::adopt(file.descriptor), file.build_id);
  // Only a build id can show that the path still names the same file.
  if (file.copy.empty() || !file.build_id.empty()) {
    if (std::optional<ElfFile> elf = open_if_built_as(InputFile::open(file.path), file.build_id)) return elf;
  }
  return open_if_built_as(InputFile::of_bytes(std::move(file.copy)), file.build_id);
}

NameSource source_in(const ElfFile& elf) {
  if (has_debug_section(elf, ".debug_info")) return NameSource::dwarf;
  if (elf.section(".symtab") != nullptr || elf.section(".gnu_debugdata") != nullptr) return NameSource::symbols;
  return elf.section(".dynsym") != nullptr ? NameSource::exports : NameSource::none;
}

// Reads all that it needs at once and keeps no descriptor, so the file may then be replaced or overwritten. Split units
// are the exception: they are read when needed, and known by their ids.
class NativeSymbols final : public ModuleSymbols {
 public:
  explicit NativeSymbols(ModuleFile&& file)
      : path_(file.path),
        shown_path_(file.started_as.empty() ? file.path : file.started_as),
        origin_(file.origin ? *file.origin : module_origin(path_, file.is_executable)),
        finder_(path_, std::exchange(file.search, {})) {
    const std::optional<ElfFile> module = open_module(file);
    if (!module && read_mach_o(finder_.chosen(), file.build_id)) return;
    if (module) read(*module, path_);
    if (!debug_info_) {
      const auto debug = finder_.debug_file(module ? &*module : nullptr, module ? module->build_id() : file.build_id);
      if (debug) read(debug->elf, debug->path);
    }
    table_.seal();
    if (finder_.has_root() && !(debug_info_ && debug_info_->has_split_units())) finder_.leave_root();
  }

  std::vector<Symbol> resolve(uint64_t address) override {
    std::vector<Symbol> frames = debug_info_ ? debug_info_->frames(address) : std::vector<Symbol>();
    // The functions of our own header stand for the hook, which no stack shows.
    while (frames.size() > 1 && base_name(frames.back().file) == "tracelens.h") frames.pop_back();
    if (frames.empty()) frames.emplace_back();
    // DWARF knows a function by one name only, and often not by the public one.
    const char* symbol = mach_o_ ? mach_o_->find(address) : table_.find(address);
    if (symbol != nullptr) {
      auto [entry, fresh] = demangled_.try_emplace(symbol);
      if (fresh) entry->second = demangle(symbol);
      frames.front().function = entry->second;
    }
    for (Symbol& frame : frames) complete_frame(frame, shown_path_, origin_, address);
    if (symbol != nullptr && is_rusts_library(symbol, frames.front().function))
      frames.front().origin = profile::Origin::runtime;
    return frames;
  }

  Status status() const override { return {source_, source_path_, finder_.trouble()}; }

 private:
  void note_source(NameSource source, const std::string& path) {
    if (source <= source_) return;
    source_ = source;
    source_path_ = path;
  }

  void read(const ElfFile& elf, const std::string& path) {
    table_.add(elf);
    if (elf.section(".dynsym") != nullptr) note_source(NameSource::exports, path);
    if (elf.section(".symtab") != nullptr) {
      note_source(NameSource::symbols, path);
    } else {
      read_mini_debug_info(elf, path);
    }
    if (!debug_info_) debug_info_ = DebugInfo::load(elf, path, finder_);
    if (debug_info_) note_source(NameSource::dwarf, path);
  }

  // It leaves out what .dynsym has. Some tools put lines in it too.
  void read_mini_debug_info(const ElfFile& elf, const std::string& path) {
    try {
      const std::optional<ElfFile> mini = mini_debug_info(elf);
      if (!mini) return;
      table_.add(*mini);
      note_source(NameSource::symbols, path);
      debug_info_ = DebugInfo::load(*mini, path, finder_);
    } catch (const UnreadableDebugInfo& error) {
      finder_.note_unreadable(path, error.what());
    }
  }

  // For a profile from macOS.
  bool read_mach_o(const std::string& path, const std::string& uuid) {
    const std::optional<InputFile> file = InputFile::open(path);
    if (!file) return false;
    for (const MachOImage& image : mach_o_images(*file)) {
      if (image.uuid != uuid) continue;
      mach_o_ = MachOFunctions::from_file(*file, uuid);
      debug_info_ = DebugInfo::load(*file, image, path, finder_);
      note_source(debug_info_ ? NameSource::dwarf : std::min(image.source(), NameSource::symbols), path);
      return true;
    }
    return false;
  }

  std::string path_;
  std::string shown_path_;
  profile::Origin origin_;
  DebugFinder finder_;
  NameSource source_ = NameSource::none;
  std::string source_path_;
  SymbolTable table_;
  std::optional<MachOFunctions> mach_o_;
  std::unique_ptr<DebugInfo> debug_info_;
  std::unordered_map<const char*, std::string> demangled_;
};

}  // namespace

std::unique_ptr<ModuleSymbols> ModuleSymbols::open(ModuleFile file) {
  return std::make_unique<NativeSymbols>(std::move(file));
}

std::vector<FileContents> identify_file(const std::string& path) {
  std::optional<InputFile> file = InputFile::open(path);
  if (!file) return {};
  std::vector<FileContents> found;
  for (const MachOImage& image : mach_o_images(*file)) found.push_back({image.uuid, image.source(), image.is_cut_off});
  if (const std::optional<ElfFile> elf = ElfFile::open_module(std::move(file))) {
    found.push_back({elf->build_id(), source_in(*elf), elf->is_cut_off()});
  }
  return found;
}

}  // namespace tracelens::symbols
