// Splits the instructions that a C compiler writes into their parts. AVX is not among them.
#pragma once

#include <cstdint>
#include <cstring>

namespace tracelens::unwind {

// As instructions number them, which is not as DWARF does.
inline constexpr unsigned kRsp = 4;
inline constexpr unsigned kRbp = 5;

struct Instruction {
  static constexpr unsigned kLongest = 15;
  static constexpr unsigned kEscaped = 0x100;  // Added to an opcode that follows 0x0f.

  unsigned length = 0;  // 0 if it was not understood.
  unsigned opcode = 0;
  // The fields of ModRM, extended by REX. In push and pop, `base` is the opcode's own register.
  unsigned mode = 0;
  unsigned reg = 0;
  unsigned base = 0;
  int32_t displacement = 0;
  int32_t immediate = 0;

  explicit Instruction(const uint8_t* start) : at_(start) {
    unsigned full = 4;
    for (; at_ < start + 4 && is_prefix(*at_); ++at_) full = *at_ == 0x66 ? 2 : full;
    const unsigned rex = (*at_ & 0xf0) == 0x40 ? *at_++ : 0;
    opcode = *at_++;
    if (opcode == 0x0f) opcode = kEscaped + *at_++;
    if (opcode == kEscaped + 0x38 || opcode == kEscaped + 0x3a) ++at_;
    const char form = opcode < kEscaped ? kForms[opcode] : escaped_form(opcode - kEscaped);
    if (form == '.') return;
    base = (opcode & 7) | (rex & 1) << 3;
    if (form >= 'A' && form <= 'Z') read_operands(rex);
    const bool is_wide = (rex & 8) != 0;
    const bool is_test = (reg & 7) < 2;
    if (form == 'b' || form == 'B' || (form == 'S' && is_test)) immediate = number(1);
    if (form == 'z' || form == 'Z' || form == 'v' || (form == 'T' && is_test)) immediate = number(is_wide ? 4 : full);
    if (form == 'v' && is_wide) at_ += 4;
    length = at_ - start;
  }

 private:
  // What follows each opcode. A capital: ModRM. b: a byte. z: 2 or 4 bytes. v: 2, 4 or 8. S and T: b and z, in `test`.
  static constexpr char kForms[] =
      "MMMMbz..MMMMbz..MMMMbz..MMMMbz..MMMMbz..MMMMbz..MMMMbz..MMMMbz.."
      "................----------------...M....zZbB....bbbbbbbbbbbbbbbb"
      "BZ.BMMMMMMMM.M..----------.-..--....----bz------bbbbbbbbvvvvvvvv"
      "BB.-..BZ.-......MMMM....MMMMMMMM........zz.b.........-ST--..--MM";
  static_assert(sizeof kForms == 257);

  static constexpr bool is_prefix(unsigned byte) {
    return byte == 0x2e || byte == 0x3e || (byte >= 0x64 && byte <= 0x67) || byte == 0xf0 || byte == 0xf2 ||
           byte == 0xf3;
  }

  static constexpr char escaped_form(unsigned byte) {
    if (byte == 0x05 || byte == 0x31 || byte == 0xa2 || (byte & 0xf8) == 0xc8) return '-';
    if (byte < 0x10) return '.';
    if ((byte & 0xf0) == 0x80) return 'z';
    const bool has_byte = byte == 0x3a || (byte & 0xfc) == 0x70 || byte == 0xa4 || byte == 0xac || byte == 0xba ||
                          byte == 0xc2 || (byte >= 0xc4 && byte <= 0xc6);
    return has_byte ? 'B' : 'M';
  }

  int32_t number(unsigned bytes) {
    uint32_t bits = 0;
    memcpy(&bits, at_, bytes);
    at_ += bytes;
    return static_cast<int32_t>(bits << (32 - 8 * bytes)) >> (32 - 8 * bytes);
  }

  void read_operands(unsigned rex) {
    const unsigned byte = *at_++;
    mode = byte >> 6;
    reg = (byte >> 3 & 7) | (rex & 4) << 1;
    base = (mode != 3 && (byte & 7) == 4 ? *at_++ & 7 : byte & 7) | (rex & 1) << 3;
    if (mode == 1) displacement = number(1);
    if (mode == 2 || (mode == 0 && (base & 7) == 5)) displacement = number(4);
  }

  const uint8_t* at_;
};

}  // namespace tracelens::unwind
