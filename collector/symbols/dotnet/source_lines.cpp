#include "collector/symbols/dotnet/source_lines.h"

#include "collector/symbols/dotnet/native_format.h"

namespace tracelens::jit::dotnet {

std::unique_ptr<SourceLines> SourceLines::read(symbols::InputFile file, const std::string& path) {
  const std::optional<PeImage> image = PeImage::open(std::move(file));
  std::optional<PortablePdb> pdb = image ? PortablePdb::find(*image, path) : std::nullopt;
  return pdb ? std::unique_ptr<SourceLines>(new SourceLines(*image, std::move(*pdb))) : nullptr;
}

SourceLines::SourceLines(const PeImage& image, PortablePdb pdb)
    : pdb_(std::move(pdb)),
      format_(il_map_format(ready_to_run_version(image))),
      debug_section_(read_debug_section(image)) {
  visit_sparse_array(debug_section_, [&](uint32_t function, ByteReader& element) {
    // A function whose information equals an earlier one's has only the distance back to that.
    const uint64_t start = element.position();
    const uint32_t distance = read_packed(element);
    if (distance <= start) debug_info_starts_[function] = distance == 0 ? element.position() : start - distance;
  });
}

std::optional<SourceLine> SourceLines::in_compiled(uint32_t method, std::string_view debug_info, IlMapFormat format,
                                                   uint64_t native_offset) const {
  const std::optional<uint32_t> il_offset = il_offset_at(debug_info, format, native_offset);
  return il_offset ? pdb_.line_at(method, *il_offset) : std::nullopt;
}

std::optional<SourceLine> SourceLines::in_precompiled(const ReadyToRun::Place& place) const {
  const auto start = debug_info_starts_.find(place.function);
  if (start == debug_info_starts_.end()) return std::nullopt;
  return in_compiled(place.method, std::string_view(debug_section_).substr(start->second), format_, place.offset);
}

}  // namespace tracelens::jit::dotnet
