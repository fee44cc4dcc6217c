#include "collector/symbols/dotnet/il_map.h"

namespace tracelens::jit::dotnet {
namespace {

// IL offsets are stored with 3 added, which makes room for "epilogue", "prologue" and "none".
constexpr uint32_t kStoredPrologue = 1;
constexpr uint32_t kStoredOffsetBias = 3;

// Reads from the low bits of each byte up. Past the end it yields zeros.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  bool ok() const { return position_ <= 8 * bytes_.size(); }

  uint32_t bits(uint32_t count) {
    uint64_t value = 0;
    for (uint32_t bit = 0; bit < count && bit < 32; ++bit) {
      const uint64_t at = position_ + bit;
      if (at / 8 < bytes_.size()) value |= uint64_t{static_cast<uint8_t>(bytes_[at / 8]) >> (at % 8) & 1U} << bit;
    }
    position_ += count;
    return static_cast<uint32_t>(value);
  }

  // Three bits in each nibble, the highest first. The fourth says that more follow.
  uint32_t number() {
    uint32_t value = 0;
    for (uint32_t nibble = 8; (nibble & 8) != 0;) {
      nibble = bits(4);
      value = value << 3 | (nibble & 7);
    }
    return value;
  }

  // Moves to the start of a byte, and returns its index.
  uint64_t align() {
    position_ = (position_ + 7) / 8 * 8;
    return position_ / 8;
  }

 private:
  std::string_view bytes_;
  uint64_t position_ = 0;
};

// The header has the sizes of the map and of the variables' locations. Returns the first.
uint32_t read_debug_header(BitReader& reader) {
  const uint32_t map_size = reader.number();
  reader.number();
  reader.align();
  return map_size;
}

}  // namespace

IlMapFormat il_map_format(uint16_t ready_to_run_version) {
  constexpr uint16_t kDotnet10 = 16;
  if (ready_to_run_version == kDotnet10) return IlMapFormat::packed_bits;
  return ready_to_run_version >= kFormatOfDotnet8 && ready_to_run_version < kDotnet10 ? IlMapFormat::nibbles
                                                                                      : IlMapFormat::unknown;
}

uint64_t il_map_end(std::string_view debug_info) {
  BitReader reader(debug_info);
  const uint32_t map_size = read_debug_header(reader);
  return reader.align() + map_size;
}

std::optional<uint32_t> il_offset_at(std::string_view debug_info, IlMapFormat format, uint64_t native_offset) {
  BitReader reader(debug_info.substr(0, il_map_end(debug_info)));
  if (format == IlMapFormat::unknown || read_debug_header(reader) == 0) return std::nullopt;
  const bool is_packed = format == IlMapFormat::packed_bits;
  uint32_t entries = reader.number();
  const uint32_t step_bits = is_packed ? reader.number() + 1 : 0;
  const uint32_t offset_bits = is_packed ? reader.number() + 1 : 0;
  if (is_packed) reader.align();

  // Each entry has a step in the machine code, an IL offset, and flags that are of no use here.
  uint32_t stored = 0;
  for (uint64_t start = 0; entries > 0 && reader.ok(); --entries) {
    if (is_packed) reader.bits(2);
    start += is_packed ? reader.bits(step_bits) : reader.number();
    if (start > native_offset) break;
    stored = is_packed ? reader.bits(offset_bits) : reader.number();
    if (!is_packed) reader.number();
  }
  if (!reader.ok()) return std::nullopt;
  if (stored == kStoredPrologue) return 0;
  return stored >= kStoredOffsetBias ? std::optional(stored - kStoredOffsetBias) : std::nullopt;
}

}  // namespace tracelens::jit::dotnet
