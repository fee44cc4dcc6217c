#include "collector/symbols/dotnet/assembly.h"

namespace tracelens::jit::dotnet {

std::unique_ptr<Assembly> Assembly::read(symbols::InputFile file) {
  std::optional<PeImage> image = PeImage::open(std::move(file));
  if (!image) return nullptr;
  std::optional<MetadataTables> tables = MetadataTables::parse(image->read(image->metadata()));
  if (!tables) return nullptr;
  return std::unique_ptr<Assembly>(new Assembly(*image, std::move(*tables)));
}

std::string Assembly::method_at(uint64_t file_offset) const {
  std::optional<uint32_t> rva = layout_.rva_of(file_offset);
  return rva ? method_name(tables_, code_.method_at(*rva)) : std::string();
}

}  // namespace tracelens::jit::dotnet
