#include "collector/symbols/dotnet/pe_image.h"

#include <algorithm>
#include <memory>

#include "collector/symbols/jit/byte_reader.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr uint64_t kLongestHeaders = 4096;
constexpr uint64_t kSmallestImage = 1024;
constexpr uint64_t kSignaturePointer = 0x3C;
constexpr uint16_t kPe32Plus = 0x20B;
constexpr uint64_t kDirectoriesInPe32 = 96;
constexpr uint64_t kDirectoriesInPe32Plus = 112;
constexpr uint64_t kExportDirectory = 0;
constexpr uint64_t kDebugDirectory = 6;
constexpr uint64_t kClrDirectory = 14;
constexpr uint64_t kMetadataInClrHeader = 8;
constexpr uint64_t kNativeHeaderInClrHeader = 64;

Extent extent_at(std::string_view bytes, uint64_t position) {
  ByteReader reader(bytes, position);
  return {reader.u32(), reader.u32()};
}

}  // namespace

ImageSource image_in_file(symbols::InputFile file) {
  return [file = std::make_shared<symbols::InputFile>(std::move(file))](uint64_t offset, uint64_t bytes) {
    return file->read(offset, bytes);
  };
}

std::optional<uint32_t> PeLayout::rva_of(uint64_t file_offset) const {
  for (const auto& [extent, start] : sections_) {
    if (file_offset >= start && file_offset - start < extent.size) return extent.rva + (file_offset - start);
  }
  return std::nullopt;
}

std::optional<uint64_t> PeLayout::file_offset_of(Extent wanted) const {
  for (const auto& [extent, start] : sections_) {
    if (wanted.rva < extent.rva) continue;
    uint64_t inside = wanted.rva - extent.rva;
    if (inside + wanted.size <= extent.size) return start + inside;
  }
  return std::nullopt;
}

std::optional<PeImage> PeImage::open(ImageSource source, Form form) {
  std::string headers = source(0, kLongestHeaders);
  if (headers.empty()) headers = source(0, kSmallestImage);
  ByteReader reader(headers, ByteReader(headers, kSignaturePointer).u32());
  if (!headers.starts_with("MZ") || reader.take(4) != std::string_view("PE\0\0", 4)) return std::nullopt;

  PeImage image(std::move(source), form);
  image.machine_ = reader.u16();
  uint16_t section_count = reader.u16();
  reader.skip(12);
  uint16_t optional_size = reader.u16();
  reader.skip(2);
  std::string_view optional = reader.take(optional_size);
  for (int i = 0; i < section_count && reader.ok(); ++i) {
    reader.skip(8);
    uint32_t loaded_size = reader.u32();
    uint32_t rva = reader.u32();
    uint32_t stored_size = reader.u32();
    image.layout_.add({{rva, std::min(loaded_size, stored_size)}, reader.u32()});
    reader.skip(16);
  }

  uint64_t directories = ByteReader(optional).u16() == kPe32Plus ? kDirectoriesInPe32Plus : kDirectoriesInPe32;
  std::string clr_header = image.read(extent_at(optional, directories + kClrDirectory * sizeof(Extent)));
  if (!reader.ok()) return std::nullopt;
  image.debug_directory_ = extent_at(optional, directories + kDebugDirectory * sizeof(Extent));
  image.metadata_ = extent_at(clr_header, kMetadataInClrHeader);
  image.native_header_ = extent_at(clr_header, kNativeHeaderInClrHeader);
  if (image.native_header_.size == 0)
    image.native_header_ = image.exported_header(extent_at(optional, directories + kExportDirectory * sizeof(Extent)));
  if (clr_header.empty() && image.native_header_.size == 0) return std::nullopt;
  return image;
}

// A composite image exports its ReadyToRun header, and nothing else.
Extent PeImage::exported_header(Extent exports) const {
  constexpr uint64_t kAddressesInExports = 28;
  constexpr uint32_t kSectionCountInHeader = 12;
  constexpr uint32_t kSectionSize = 12;
  const auto number_at = [&](uint32_t rva) { return ByteReader(read({rva, sizeof rva})).u32(); };
  if (exports.size == 0) return {};
  const uint32_t header = number_at(number_at(exports.rva + kAddressesInExports));
  const uint32_t sections = number_at(header + kSectionCountInHeader);
  return {header, sections == 0 ? 0 : kSectionCountInHeader + 4 + sections * kSectionSize};
}

std::string PeImage::read(Extent extent) const {
  std::optional<uint64_t> offset = layout_.file_offset_of(extent);
  return offset ? source_(form_ == Form::flat ? *offset : extent.rva, extent.size) : std::string();
}

}  // namespace tracelens::jit::dotnet
