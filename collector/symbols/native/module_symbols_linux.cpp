#include "collector/symbols/native/module_symbols.h"

#include <fmt/format.h>

#include <unordered_map>

#include "collector/symbols/native/debug_files.h"
#include "collector/symbols/native/debug_info.h"
#include "collector/symbols/native/demangle.h"
#include "collector/symbols/native/origin.h"
#include "collector/symbols/native/symbol_table.h"

namespace tracelens::symbols {
namespace {

std::optional<ElfFile> open_module(const ModuleFile& file) {
  std::optional<ElfFile> elf =
      ElfFile::open(file.descriptor >= 0 ? InputFile::adopt(file.descriptor) : InputFile::open(file.path));
  if (elf && elf->build_id() != file.build_id && !file.build_id.empty()) return std::nullopt;
  return elf;
}

// Reads all that it needs at once and keeps no descriptor, so the file may then be replaced or overwritten.
class ElfSymbols final : public ModuleSymbols {
 public:
  explicit ElfSymbols(ModuleFile&& file) : path_(file.path), origin_(module_origin(path_, file.is_executable)) {
    std::optional<ElfFile> module = open_module(file);
    if (module) read(*module, path_);
    if (!debug_info_) {
      std::optional<DebugFile> debug = debug_file_by_id(module ? module->build_id() : file.build_id);
      if (!debug && module) debug = debug_file_by_link(*module, path_);
      if (debug) read(debug->elf, debug->path);
    }
    table_.seal();
  }

  std::vector<Symbol> resolve(uint64_t address) override {
    std::vector<Symbol> frames = debug_info_ ? debug_info_->frames(address) : std::vector<Symbol>();
    if (frames.empty()) frames.emplace_back();
    // DWARF knows a function by one name only, and often not by the public one.
    const char* symbol = table_.find(address);
    if (symbol != nullptr) {
      auto [entry, fresh] = demangled_.try_emplace(symbol);
      if (fresh) entry->second = demangle(symbol);
      frames.front().function = entry->second;
    }
    for (Symbol& frame : frames) {
      if (frame.function.empty()) frame.function = fmt::format("{}+{:#x}", base_name(path_), address);
      frame.module = path_;
      frame.origin = is_standard_library(frame.function, frame.file) ? profile::Origin::runtime : origin_;
    }
    if (symbol != nullptr && is_rusts_library(symbol, frames.front().function))
      frames.front().origin = profile::Origin::runtime;
    return frames;
  }

 private:
  void read(const ElfFile& elf, const std::string& path) {
    table_.add(elf);
    debug_info_ = DebugInfo::load(elf, path);
  }

  std::string path_;
  profile::Origin origin_;
  SymbolTable table_;
  std::unique_ptr<DebugInfo> debug_info_;
  std::unordered_map<const char*, std::string> demangled_;
};

}  // namespace

std::unique_ptr<ModuleSymbols> ModuleSymbols::open(ModuleFile file) {
  return std::make_unique<ElfSymbols>(std::move(file));
}

}  // namespace tracelens::symbols
