#pragma once

#include <cstdint>
#include <functional>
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

// Reads an image's bytes from a file, a part of one or a process. The result is empty unless all of them are there.
using ImageSource = std::function<std::string(uint64_t offset, uint64_t bytes)>;

ImageSource image_in_file(symbols::InputFile file);

// Where an image's sections are in its file.
class PeLayout {
 public:
  struct Section {
    Extent extent;
    uint32_t file_offset = 0;
  };

  void add(Section section) { sections_.push_back(section); }
  const std::vector<Section>& sections() const { return sections_; }
  std::optional<uint32_t> rva_of(uint64_t file_offset) const;
  std::optional<uint64_t> file_offset_of(Extent extent) const;

 private:
  std::vector<Section> sections_;
};

// The container of a .NET assembly, or of the precompiled code of several: a composite image.
class PeImage {
 public:
  // In a loaded image each section is at its RVA. A flat one is laid out as its file.
  enum class Form : uint8_t { flat, loaded };

  static std::optional<PeImage> open(ImageSource source, Form form = Form::flat);

  const PeLayout& layout() const { return layout_; }
  uint16_t machine() const { return machine_; }
  Extent metadata() const { return metadata_; }
  Extent debug_directory() const { return debug_directory_; }
  Extent native_header() const { return native_header_; }  // Empty unless it is precompiled.

  // Empty unless the file has all of it.
  std::string read(Extent extent) const;

 private:
  PeImage(ImageSource source, Form form) : source_(std::move(source)), form_(form) {}

  Extent exported_header(Extent exports) const;

  ImageSource source_;
  Form form_;
  PeLayout layout_;
  uint16_t machine_ = 0;
  Extent metadata_;
  Extent debug_directory_;
  Extent native_header_;
};

}  // namespace tracelens::jit::dotnet
