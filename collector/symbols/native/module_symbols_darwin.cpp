#include "collector/symbols/native/module_symbols.h"

#include <mach-o/dyld.h>

#include "base/demangle.h"
#include "collector/symbols/native/atos.h"
#include "collector/symbols/native/mach_o.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::symbols {
namespace {

class MachOSymbols final : public ModuleSymbols {
 public:
  explicit MachOSymbols(const ModuleFile& file)
      : path_(file.path), origin_(file.origin ? *file.origin : module_origin(path_, file.is_executable)) {
    const std::string& source = file.search.chosen.empty() ? path_ : file.search.chosen;
    const std::optional<InputFile> input =
        file.descriptor >= 0 ? InputFile::adopt(file.descriptor) : InputFile::open(source);
    // Loading a library that the collector does not have yet would run its code.
    for (uint32_t number = 0; number < _dyld_image_count(); ++number) {
      if (source != _dyld_get_image_name(number)) continue;
      functions_ = MachOFunctions::from_memory(_dyld_get_image_header(number), file.build_id);
      status_ = {profile::NameSource::exports, source};
      return;
    }
    if (!input) return;
    functions_ = MachOFunctions::from_file(*input, file.build_id);
    for (const MachOImage& image : mach_o_images(*input)) {
      if (image.uuid != file.build_id || image.is_cut_off) continue;
      status_ = {std::min(image.source(), profile::NameSource::symbols), source};
      if (image.source() == profile::NameSource::dwarf) dsym_ = image;
    }
  }

  void prepare(const std::set<uint64_t>& addresses) override {
    if (!dsym_) return;
    if (auto found = ask_atos(status_.path, *dsym_, addresses)) {
      lines_ = std::move(*found);
      status_.source = profile::NameSource::dwarf;
    } else {
      status_.trouble = "atos gave no lines. Install Xcode's command line tools, or run symbolize on Linux";
    }
  }

  std::vector<Symbol> resolve(uint64_t address) override {
    const auto known = lines_.find(address);
    std::vector<Symbol> frames = known != lines_.end() ? known->second : std::vector<Symbol>(1);
    if (const char* symbol = functions_.find(address)) frames.front().function = demangle(symbol);
    for (Symbol& frame : frames) complete_frame(frame, path_, origin_, address);
    return frames;
  }

  Status status() const override { return status_; }

 private:
  std::string path_;
  profile::Origin origin_;
  MachOFunctions functions_;
  Status status_;
  std::optional<MachOImage> dsym_;
  std::map<uint64_t, std::vector<Symbol>> lines_;
};

}  // namespace

std::vector<FileContents> identify_file(const std::string& path) {
  const std::optional<InputFile> file = InputFile::open(path);
  if (!file) return {};
  std::vector<FileContents> found;
  for (const MachOImage& image : mach_o_images(*file)) found.push_back({image.uuid, image.source(), image.is_cut_off});
  return found;
}

std::unique_ptr<ModuleSymbols> ModuleSymbols::open(ModuleFile file) { return std::make_unique<MachOSymbols>(file); }

}  // namespace tracelens::symbols
