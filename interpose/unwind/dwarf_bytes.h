// Reads the number formats of DWARF from unwind tables.
#pragma once

#include <cstdint>
#include <cstring>

namespace tracelens::unwind {

struct DwarfBytes {
  const uint8_t* at;

  template <class T>
  T fixed() {
    T value;
    std::memcpy(&value, at, sizeof value);
    at += sizeof value;
    return value;
  }

  uint64_t uleb() { return leb(false); }
  int64_t sleb() { return static_cast<int64_t>(leb(true)); }

  // A DW_EH_PE_* value. Indirect ones are only ever skipped, so they are not followed.
  uintptr_t pointer(uint8_t encoding) {
    const uintptr_t base = (encoding & 0x70) == 0x10 ? reinterpret_cast<uintptr_t>(at) : 0;
    switch (encoding & 0x0f) {
      case 0x01:
        return base + uleb();
      case 0x02:
        return base + fixed<uint16_t>();
      case 0x03:
        return base + fixed<uint32_t>();
      case 0x09:
        return base + sleb();
      case 0x0a:
        return base + fixed<int16_t>();
      case 0x0b:
        return base + fixed<int32_t>();
      default:
        return base + fixed<uint64_t>();
    }
  }

 private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte = 0;
    do {
      byte = *at++;
      if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
      shift += 7;
    } while ((byte & 0x80) != 0);
    return is_signed && shift < 64 && (byte & 0x40) != 0 ? value | ~uint64_t{0} << shift : value;
  }
};

}  // namespace tracelens::unwind
