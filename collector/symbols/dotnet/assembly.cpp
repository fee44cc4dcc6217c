#include "collector/symbols/dotnet/assembly.h"

namespace tracelens::jit::dotnet {

std::unique_ptr<Assembly> Assembly::read(symbols::InputFile file) {
  std::optional<PeImage> image = PeImage::open(std::move(file));
  if (!image) return nullptr;
  std::optional<MetadataTables> tables = MetadataTables::parse(image->read(image->metadata()));
  if (!tables) return nullptr;
  return std::unique_ptr<Assembly>(new Assembly(*image, std::move(*tables)));
}

ReadyToRun::Place Assembly::place_of(uint64_t file_offset) const {
  std::optional<uint32_t> rva = layout_.rva_of(file_offset);
  return rva ? code_.place_of(*rva) : ReadyToRun::Place{};
}

}  // namespace tracelens::jit::dotnet
