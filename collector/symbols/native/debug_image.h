#pragma once

#include <elfutils/libdw.h>
#include <sys/stat.h>

#include <memory>
#include <optional>

#include "collector/symbols/native/elf_file.h"

namespace tracelens::symbols {

// The sections of a debug file that names and lines need, as a small ELF file in memory for libdw to read.
// Given the real file, libdw would inflate every section, location lists included, with the slower zlib.
class DebugImage {
 public:
  // Null if the file has no usable DWARF.
  static std::unique_ptr<DebugImage> load(const ElfFile& elf);
  DebugImage(const DebugImage&) = delete;
  DebugImage& operator=(const DebugImage&) = delete;
  ~DebugImage();

  Dwarf* dwarf() const { return dwarf_; }

  // Very large sections are mapped instead of copied. False once their file was written to: reading could fault.
  bool intact() const;

 private:
  struct Part;

  DebugImage() = default;
  bool fill(const InputFile& file, const Part& part);

  char* memory_ = nullptr;
  size_t size_ = 0;
  Elf* elf_ = nullptr;
  Dwarf* dwarf_ = nullptr;
  std::optional<InputFile> mapped_;
  struct stat mapped_status_ {};
};

}  // namespace tracelens::symbols
