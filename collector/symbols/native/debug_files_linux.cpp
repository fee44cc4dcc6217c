#include "collector/symbols/native/debug_files.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <cstring>
#include <filesystem>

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

std::optional<DebugFile> open_with_id(const std::string& path, const std::string& build_id) {
  std::optional<ElfFile> elf = ElfFile::open(InputFile::open(path));
  if (!elf || elf->build_id() != build_id) return std::nullopt;
  return DebugFile{std::move(*elf), path};
}

// Links are relative to the real file, not to a symbolic link that led to it.
fs::path real_folder(const std::string& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  return (error ? fs::path(path) : real).parent_path();
}

}  // namespace

std::optional<DebugFile> debug_file_by_id(const std::string& build_id) {
  if (build_id.size() < 2) return std::nullopt;
  std::string hex;
  for (unsigned char byte : build_id) hex += fmt::format("{:02x}", byte);
  return open_with_id(fmt::format("{}/.build-id/{}/{}.debug", kDebugRoot, hex.substr(0, 2), hex.substr(2)), build_id);
}

std::optional<DebugFile> debug_file_by_link(const ElfFile& module, const std::string& path) {
  std::string link = module.content(module.section(".gnu_debuglink"));
  uint32_t expected = 0;
  if (link.size() <= sizeof expected) return std::nullopt;
  std::memcpy(&expected, link.data() + link.size() - sizeof expected, sizeof expected);
  std::string build_id = module.build_id();
  fs::path folder = real_folder(path);
  for (const fs::path& place : {folder, folder / ".debug", kDebugRoot / folder.relative_path()}) {
    std::optional<DebugFile> found = open_with_id(place / string_at(link, 0), build_id);
    // A link may carry the module's own name.
    if (!found || found->elf.section(".gnu_debuglink") != nullptr) continue;
    if (!build_id.empty() || checksum(found->elf.file()) == expected) return found;
  }
  return std::nullopt;
}

std::optional<DebugFile> shared_debug_file(const ElfFile& debug, const std::string& path) {
  std::string link = debug.content(debug.section(".gnu_debugaltlink"));
  size_t name_end = link.find('\0');
  if (name_end == std::string::npos) return std::nullopt;
  std::string build_id = link.substr(name_end + 1);
  if (auto found = open_with_id(real_folder(path) / link.substr(0, name_end), build_id)) return found;
  return debug_file_by_id(build_id);
}

}  // namespace tracelens::symbols
