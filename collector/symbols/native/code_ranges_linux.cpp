#include "collector/symbols/native/code_ranges.h"

#include "collector/symbols/native/bytes.h"
#include "collector/symbols/native/dwarf_entries.h"

namespace tracelens::symbols {
namespace {

using Ranges = std::vector<std::pair<uint64_t, uint64_t>>;

// Past the end it gives zeros, which end a list of either version.
struct ListCursor {
  std::string_view bytes;
  uint64_t at;

  template <class T>
  T take() {
    at += sizeof(T);
    return field<T>(bytes, at - sizeof(T));
  }
  uint64_t uleb() {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = take<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift % 64;
      if ((byte & 0x80) == 0) return value;
    }
  }
};

Ranges read_version_4_list(ListCursor in, uint64_t base) {
  Ranges ranges;
  for (;;) {
    const auto begin = in.take<uint64_t>();
    const auto end = in.take<uint64_t>();
    if (begin == 0 && end == 0) return ranges;
    if (begin == UINT64_MAX) {
      base = end;
    } else {
      ranges.emplace_back(base + begin, base + end);
    }
  }
}

Ranges read_version_5_list(ListCursor in, uint64_t base, std::string_view addresses) {
  const auto indexed = [&] { return field<uint64_t>(addresses, in.uleb() * sizeof(uint64_t)); };
  Ranges ranges;
  for (;;) {
    switch (const auto kind = in.take<uint8_t>()) {
      case DW_RLE_base_addressx:
        base = indexed();
        break;
      case DW_RLE_base_address:
        base = in.take<uint64_t>();
        break;
      case DW_RLE_offset_pair: {
        const uint64_t begin = base + in.uleb();
        ranges.emplace_back(begin, base + in.uleb());
        break;
      }
      case DW_RLE_startx_endx:
      case DW_RLE_startx_length: {
        const uint64_t begin = indexed();
        ranges.emplace_back(begin, kind == DW_RLE_startx_endx ? indexed() : begin + in.uleb());
        break;
      }
      case DW_RLE_start_end:
      case DW_RLE_start_length: {
        const auto begin = in.take<uint64_t>();
        ranges.emplace_back(begin, kind == DW_RLE_start_end ? in.take<uint64_t>() : begin + in.uleb());
        break;
      }
      default:
        return ranges;
    }
  }
}

}  // namespace

Ranges SplitRanges::list(Dwarf_Attribute& ranges) const {
  const UnitHeader unit = header_of(ranges.cu);
  if (unit.version < 5) return read_version_4_list({lists.bytes, lists_base + offset_in(ranges)}, base_address);
  if (ranges.form != DW_FORM_rnglistx) {
    return read_version_5_list({lists.bytes, offset_in(ranges)}, base_address, addresses.bytes);
  }
  constexpr size_t kLongestNumber = 10;
  const uint64_t number = ListCursor{{reinterpret_cast<const char*>(ranges.valp), kLongestNumber}, 0}.uleb();
  const uint64_t place = lists_base + number * unit.offset_bytes;
  const uint64_t offset =
      unit.offset_bytes == 8 ? field<uint64_t>(lists.bytes, place) : field<uint32_t>(lists.bytes, place);
  return read_version_5_list({lists.bytes, lists_base + offset}, base_address, addresses.bytes);
}

}  // namespace tracelens::symbols
