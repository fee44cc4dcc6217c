// Keeps unpacked debug sections between runs. Unpacking libc's would be most of what tracing a short program takes.
#pragma once

#include <filesystem>

#include "collector/symbols/native/elf_file.h"

namespace tracelens::symbols {

// One section's file in the user's cache: its bytes, some zeros, and a checksum. Nothing here fails, or says anything.
class CachedSection {
 public:
  // For the section that is packed at `offset`, and has `size` bytes once unpacked.
  CachedSection(const ElfFile& source, uint64_t offset, uint64_t size);

  // Nothing unless it is there, has the right length and is the user's own.
  std::optional<InputFile> open() const;
  // Takes all the bytes of that file.
  bool is_sound(std::string_view contents) const;
  void store(std::string_view section) const;

 private:
  std::filesystem::path path_;  // Empty if this section is not worth keeping, or there is no place for it.
  uint64_t size_;
};

}  // namespace tracelens::symbols
