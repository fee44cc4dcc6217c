#include "collector/symbols/dotnet/single_file.h"

#include "collector/symbols/native/elf_file.h"

namespace tracelens::jit::dotnet {

bool is_single_file_host(const std::string& path) {
  // Every program is asked about, so small ones are ruled out at once, and then those with nothing after the ELF file.
  constexpr uint64_t kSmallestHost = 4 << 20;
  std::optional<symbols::InputFile> file = symbols::InputFile::open(path);
  if (!file || file->size() < kSmallestHost) return false;
  const std::optional<symbols::ElfFile> elf = symbols::ElfFile::open(std::move(file));
  if (!elf || elf->file().size() <= elf->header().e_shoff + elf->sections().size() * sizeof(Elf64_Shdr)) return false;
  return elf->content(elf->section(".dynstr")).find("DotNetRuntimeInfo") != std::string::npos;
}

std::optional<Bundle> read_bundle(const std::string& path) {
  // The start of the signature that follows the manifest's offset, in the data of every launcher.
  constexpr std::string_view kSignature = "\x8b\x12\x02\xb9\x6a\x61\x20\x38\x72\x7b\x93\x02\x14\xd7\xa0\x32";
  const std::optional<symbols::ElfFile> elf = symbols::ElfFile::open(symbols::InputFile::open(path));
  const Elf64_Shdr* data = elf ? elf->section(".data") : nullptr;
  const size_t at = data != nullptr ? elf->content(data).find(kSignature) : std::string::npos;
  std::optional<symbols::InputFile> file = at != std::string::npos ? symbols::InputFile::open(path) : std::nullopt;
  return file ? Bundle::read(std::move(*file), data->sh_offset + at - sizeof(uint64_t)) : std::nullopt;
}

}  // namespace tracelens::jit::dotnet
