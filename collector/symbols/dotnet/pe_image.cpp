#include "collector/symbols/dotnet/pe_image.h"

#include <algorithm>

#include "collector/symbols/jit/byte_reader.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr uint64_t kLongestHeaders = 4096;
constexpr uint64_t kSignaturePointer = 0x3C;
constexpr uint16_t kPe32Plus = 0x20B;
constexpr uint64_t kDirectoriesInPe32 = 96;
constexpr uint64_t kDirectoriesInPe32Plus = 112;
constexpr uint64_t kDebugDirectory = 6;
constexpr uint64_t kClrDirectory = 14;
constexpr uint64_t kMetadataInClrHeader = 8;
constexpr uint64_t kNativeHeaderInClrHeader = 64;

Extent extent_at(std::string_view bytes, uint64_t position) {
  ByteReader reader(bytes, position);
  return {reader.u32(), reader.u32()};
}

}  // namespace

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

std::optional<PeImage> PeImage::open(symbols::InputFile file) {
  std::string headers = file.read(0, std::min(file.size(), kLongestHeaders));
  ByteReader reader(headers, ByteReader(headers, kSignaturePointer).u32());
  if (!headers.starts_with("MZ") || reader.take(4) != std::string_view("PE\0\0", 4)) return std::nullopt;

  PeImage image(std::move(file));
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
  if (!reader.ok() || clr_header.empty()) return std::nullopt;
  image.debug_directory_ = extent_at(optional, directories + kDebugDirectory * sizeof(Extent));
  image.metadata_ = extent_at(clr_header, kMetadataInClrHeader);
  image.native_header_ = extent_at(clr_header, kNativeHeaderInClrHeader);
  return image;
}

std::string PeImage::read(Extent extent) const {
  std::optional<uint64_t> offset = layout_.file_offset_of(extent);
  return offset ? file_.read(*offset, extent.size) : std::string();
}

}  // namespace tracelens::jit::dotnet
