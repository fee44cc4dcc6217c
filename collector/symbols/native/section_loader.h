// Brings sections of debug files into memory, however they are compressed.
#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <stdexcept>

#include "collector/symbols/native/elf_file.h"

namespace tracelens::symbols {

// Debug information is there, but is of no use. The message is a clause about its file: "it is cut off".
struct UnreadableDebugInfo : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A section's bytes, or some of them. Copies share the memory, and a few bytes past the end can be read.
struct SectionData {
  std::shared_ptr<char> memory;
  std::string_view bytes;

  // As much of that stretch as there is.
  SectionData slice(uint64_t offset, uint64_t size = UINT64_MAX) const {
    return {memory, bytes.substr(std::min<uint64_t>(offset, bytes.size()), size)};
  }
};

using Sections = std::map<std::string_view, SectionData>;  // By their plain names, such as ".debug_info".

// Also under the name that GNU's older compression gives it.
bool has_debug_section(const ElfFile& elf, std::string_view name);

// Its loads throw UnreadableDebugInfo.
class SectionLoader {
 public:
  SectionData load(const InputFile& file, uint64_t offset, uint64_t size);
  // Empty if there is none. An object file can have several sections of one name, and these are joined.
  SectionData load(const ElfFile& elf, std::string_view name);

  // Very large sections are mapped instead of copied. False once a file of those was written to: reading could fault.
  bool intact() const;

 private:
  struct MappedFile {
    InputFile file;
    struct stat status;
  };

  SectionData load_one(const ElfFile& elf, const Elf64_Shdr& section, bool has_gnu_header);
  SectionData map(const InputFile& file, uint64_t offset, uint64_t size);

  std::vector<MappedFile> mapped_;
};

// Throws UnreadableDebugInfo.
std::string unpack_xz(std::string_view packed);

}  // namespace tracelens::symbols
