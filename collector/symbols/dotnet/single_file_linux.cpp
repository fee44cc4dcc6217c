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

}  // namespace tracelens::jit::dotnet
