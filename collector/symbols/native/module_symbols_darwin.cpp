#include "collector/symbols/native/module_symbols.h"

#include <cxxabi.h>
#include <fmt/format.h>
#include <mach-o/dyld.h>

#include "collector/symbols/native/mach_o.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::symbols {
namespace {

MachOFunctions read_functions(const ModuleFile& module) {
  const std::optional<InputFile> file =
      module.descriptor >= 0 ? InputFile::adopt(module.descriptor) : InputFile::open(module.path);
  // Loading a library that the collector does not have yet would run its code.
  for (uint32_t number = 0; number < _dyld_image_count(); ++number) {
    if (module.path == _dyld_get_image_name(number)) {
      return MachOFunctions::from_memory(_dyld_get_image_header(number), module.build_id);
    }
  }
  return file ? MachOFunctions::from_file(*file, module.build_id) : MachOFunctions();
}

std::string demangle(const char* symbol) {
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr),
                                                         &std::free);
  return text ? text.get() : symbol;
}

class MachOSymbols final : public ModuleSymbols {
 public:
  explicit MachOSymbols(const ModuleFile& file)
      : path_(file.path), origin_(module_origin(path_, file.is_executable)), functions_(read_functions(file)) {}

  std::vector<Symbol> resolve(uint64_t address) override {
    const char* symbol = functions_.find(address);
    Symbol frame{symbol != nullptr ? demangle(symbol) : fmt::format("{}+{:#x}", base_name(path_), address), path_};
    frame.origin = is_standard_library(frame.function, "") ? profile::Origin::runtime : origin_;
    return {frame};
  }

 private:
  std::string path_;
  profile::Origin origin_;
  MachOFunctions functions_;
};

}  // namespace

std::unique_ptr<ModuleSymbols> ModuleSymbols::open(ModuleFile file) { return std::make_unique<MachOSymbols>(file); }

}  // namespace tracelens::symbols
