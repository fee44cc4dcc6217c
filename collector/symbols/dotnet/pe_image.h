#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collector/symbols/native/input_file.h"

namespace tracelens::jit::dotnet {

// A stretch of an image, by its address relative to the image's base (RVA).
struct Extent {
  uint32_t rva = 0;
  uint32_t size = 0;
};

// Where an image's sections are in its file.
class PeLayout {
 public:
  struct Section {
    Extent extent;
    uint32_t file_offset = 0;
  };

  void add(Section section) { sections_.push_back(section); }
  std::optional<uint32_t> rva_of(uint64_t file_offset) const;
  std::optional<uint64_t> file_offset_of(Extent extent) const;

 private:
  std::vector<Section> sections_;
};

// The container of a .NET assembly.
class PeImage {
 public:
  static std::optional<PeImage> open(symbols::InputFile file);

  const PeLayout& layout() const { return layout_; }
  uint16_t machine() const { return machine_; }
  Extent metadata() const { return metadata_; }
  Extent debug_directory() const { return debug_directory_; }
  Extent native_header() const { return native_header_; }  // Empty unless it is precompiled.

  // Empty unless the file has all of it.
  std::string read(Extent extent) const;

 private:
  explicit PeImage(symbols::InputFile file) : file_(std::move(file)) {}

  symbols::InputFile file_;
  PeLayout layout_;
  uint16_t machine_ = 0;
  Extent metadata_;
  Extent debug_directory_;
  Extent native_header_;
};

}  // namespace tracelens::jit::dotnet
