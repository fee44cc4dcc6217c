#include "collector/symbols/dotnet/assembly.h"

namespace tracelens::jit::dotnet {

std::unique_ptr<Assembly> Assembly::read(const PeImage& image) {
  std::optional<MetadataTables> tables =
      is_composite(image) ? MetadataTables() : MetadataTables::parse(image.read(image.metadata()));
  return tables ? std::unique_ptr<Assembly>(new Assembly(image, std::move(*tables))) : nullptr;
}

ReadyToRun::Place Assembly::place_of(uint64_t file_offset) const {
  std::optional<uint32_t> rva = layout_.rva_of(file_offset);
  return rva ? code_.place_of(*rva) : ReadyToRun::Place{};
}

}  // namespace tracelens::jit::dotnet
