#include "collector/symbols/native/debug_files.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "collector/symbols/native/bytes.h"
#include "collector/symbols/native/process_root.h"
#include "collector/symbols/native/section_loader.h"

namespace tracelens::symbols {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDebugRoot = "/usr/lib/debug";

uint32_t checksum(const InputFile& file) {
  std::string buffer(size_t{1} << 16, '\0');
  uint32_t sum = 0;
  for (uint64_t offset = 0; offset < file.size(); offset += buffer.size()) {
    sum = libdeflate_crc32(sum, buffer.data(), file.read(offset, buffer));
  }
  return sum;
}

std::vector<std::string> paths_for(const std::string& build_id) {
  if (build_id.size() < 2) return {};
  const std::string hex = to_hex(build_id);
  return {fmt::format("{}/.build-id/{}/{}.debug", kDebugRoot, hex.substr(0, 2), hex.substr(2))};
}

// What a file says of another: its name, and something to know it by.
struct FileLink {
  std::string name;
  std::string id;
};

// GNU's form is the name and a build id. DWARF 5's has a version and a flag before the name, and a length after it.
FileLink link_in(const ElfFile& elf) {
  const std::string gnu = elf.content(elf.section(".gnu_debugaltlink"));
  if (const size_t end = gnu.find('\0'); end != std::string::npos) return {gnu.substr(0, end), gnu.substr(end + 1)};
  const std::string standard = elf.content(elf.section(".debug_sup"));
  const size_t end = standard.find('\0', 3);
  if (end == std::string::npos || end + 2 > standard.size()) return {};
  return {standard.substr(3, end - 3), standard.substr(end + 2)};
}

}  // namespace

void DebugFinder::note_trouble(const std::string& clause) {
  if (trouble_.empty()) trouble_ = clause;
}

void DebugFinder::note_unreadable(const std::string& path, std::string_view why) {
  note_trouble(path == module_path_ ? fmt::format("its debug information cannot be read, as {}", why)
                                    : fmt::format("{} cannot be read, as {}", path, why));
}

// Links are relative to the real file, not to a symbolic link that led to it.
std::string DebugFinder::real_path(const std::string& path) const {
  if (search_.root) return search_.root->real_path(path);
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real.string();
}

void DebugFinder::add_named(std::vector<std::string>& paths, const std::string& name) const {
  if (!search_.with_name) return;
  for (std::string& path : search_.with_name(fs::path(name).filename())) paths.push_back(std::move(path));
}

// Those that are whole ELF files. Any other that is there is noted.
std::vector<DebugFile> DebugFinder::open_all(const std::vector<std::string>& paths) {
  std::vector<DebugFile> found;
  std::set<std::string> tried;
  const auto add = [&](std::optional<InputFile> file, const std::string& path) {
    if (!file) return;
    std::optional<ElfFile> elf = ElfFile::open(std::move(file));
    if (elf && !elf->is_cut_off()) return found.push_back({std::move(*elf), path});
    note_unreadable(path, "it is cut off or damaged");
  };
  for (const std::string& path : paths) {
    if (path.empty() || !tried.insert(path).second) continue;
    if (search_.root) add(search_.root->open(path), path);
    add(InputFile::open(path), path);
    if (access(path.c_str(), R_OK) != 0 && access(path.c_str(), F_OK) == 0) note_unreadable(path, "access is denied");
  }
  return found;
}

std::optional<DebugFile> DebugFinder::debug_file(const ElfFile* module, const std::string& build_id) {
  std::vector<std::string> paths = paths_for(build_id);
  paths.insert(paths.begin(), search_.chosen);
  const std::string link = module != nullptr ? module->content(module->section(".gnu_debuglink")) : "";
  const bool has_link = link.size() > sizeof(uint32_t);
  if (has_link) {
    const fs::path folder = fs::path(real_path(module_path_)).parent_path();
    for (const fs::path& place : {folder, folder / ".debug", kDebugRoot / folder.relative_path()}) {
      paths.push_back(place / string_at(link, 0));
    }
  }
  const std::string earlier_trouble = trouble_;
  for (DebugFile& found : open_all(paths)) {
    // A link may carry the module's own name.
    const bool is_stripped =
        found.elf.section(".gnu_debuglink") != nullptr && !has_debug_section(found.elf, ".debug_info");
    if (is_stripped && found.path != search_.chosen) continue;
    const std::string its_id = found.elf.build_id();
    const bool matches = !build_id.empty() && !its_id.empty()
                             ? its_id == build_id
                             : has_link && checksum(found.elf.file()) == field<uint32_t>(link, link.size() - 4);
    if (matches) {
      trouble_ = earlier_trouble;
      return std::move(found);
    }
    note_trouble(fmt::format("{} is refused, as it is of another build", found.path));
  }
  return std::nullopt;
}

std::optional<DebugFile> DebugFinder::shared_file(const ElfFile& debug, const std::string& path) {
  const FileLink link = link_in(debug);
  if (link.name.empty()) return std::nullopt;
  const auto first_match = [&](const std::vector<std::string>& paths) -> std::optional<DebugFile> {
    for (DebugFile& found : open_all(paths)) {
      if (found.elf.build_id() == link.id) return std::move(found);
      if (const FileLink own = link_in(found.elf); own.name.empty() && own.id == link.id) return std::move(found);
    }
    return std::nullopt;
  };
  std::vector<std::string> paths = paths_for(link.id);
  paths.push_back(fs::path(real_path(path)).parent_path() / link.name);
  add_named(paths, link.name);
  std::optional<DebugFile> found = first_match(paths);
  if (!found && search_.with_build_id) found = first_match(search_.with_build_id(link.id));
  if (!found) note_trouble(fmt::format("{}, which holds a part of its debug information, is missing", link.name));
  return found;
}

std::vector<DebugFile> DebugFinder::packages(const std::string& path) {
  std::vector<std::string> paths;
  for (const std::string& owner : {module_path_, real_path(module_path_), path}) {
    const bool has_suffix = owner.ends_with(".debug") || owner.ends_with(".dbg");
    for (const std::string& stem : {owner, has_suffix ? owner.substr(0, owner.rfind('.')) : owner}) {
      paths.push_back(stem + ".dwp");
      paths.push_back(kDebugRoot / fs::path(stem + ".dwp").filename());
      add_named(paths, stem + ".dwp");
    }
  }
  return open_all(paths);
}

std::vector<DebugFile> DebugFinder::unit_files(const std::string& path, const std::string& folder,
                                               const std::string& name) {
  // Where it was compiled, and then where it may have been moved along with the module or its debug file.
  std::vector<std::string> paths{fs::path(folder) / name};
  for (const std::string& owner : {module_path_, path}) {
    const fs::path beside = fs::path(real_path(owner)).parent_path();
    paths.insert(paths.end(), {beside / folder / name, beside / name, beside / fs::path(name).filename()});
  }
  add_named(paths, name);
  return open_all(paths);
}

void DebugFinder::keep_files(const ElfFile& module) {
  const bool is_stripped = !has_debug_section(module, ".debug_info");
  const std::optional<DebugFile> debug = is_stripped ? debug_file(&module, module.build_id()) : std::nullopt;
  if (is_stripped && !debug) return;
  const std::string& path = debug ? debug->path : module_path_;
  if (debug) search_.root->keep(path);
  if (const auto shared = shared_file(debug ? debug->elf : module, path)) search_.root->keep(shared->path);
  for (const DebugFile& package : packages(path)) search_.root->keep(package.path);
}

std::optional<ElfFile> mini_debug_info(const ElfFile& module) {
  const Elf64_Shdr* section = module.section(".gnu_debugdata");
  if (section == nullptr) return std::nullopt;
  std::optional<ElfFile> elf = ElfFile::open(InputFile::of_bytes(unpack_xz(module.content(section))));
  if (!elf) throw UnreadableDebugInfo("its MiniDebugInfo is damaged");
  return elf;
}

}  // namespace tracelens::symbols
