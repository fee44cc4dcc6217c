#include "collector/symbols/dotnet/precompiled_maps.h"

#include "collector/symbols/dotnet/native_format.h"

namespace tracelens::jit::dotnet {

PrecompiledMaps::PrecompiledMaps(const PeImage& image)
    : format_(il_map_format(ready_to_run_version(image))), debug_section_(read_debug_section(image)) {
  visit_sparse_array(debug_section_, [&](uint32_t function, ByteReader& element) {
    // A function whose information equals an earlier one's has only the distance back to that.
    const uint64_t start = element.position();
    const uint32_t distance = read_packed(element);
    if (distance <= start) debug_info_starts_[function] = distance == 0 ? element.position() : start - distance;
  });
}

std::optional<uint32_t> PrecompiledMaps::il_offset(const ReadyToRun::Place& place) const {
  const auto start = debug_info_starts_.find(place.function);
  if (start == debug_info_starts_.end()) return std::nullopt;
  return il_offset_at(std::string_view(debug_section_).substr(start->second), format_, place.offset);
}

}  // namespace tracelens::jit::dotnet
