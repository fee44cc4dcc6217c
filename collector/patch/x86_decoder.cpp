// The decoding libraries are not used, since every traced program waits for this executable to load: Capstone's
// tables take the loader longer than all the rest, and Debian has no static Zydis. The tests compare it with objdump.
#include <cstring>

#include "collector/patch/instruction.h"

namespace tracelens::patch {
namespace {

// What follows each opcode. A capital: ModRM. b: a byte. w: two. e: three. z: 2 or 4. v: 2, 4 or 8. a: an address.
// j and l: a distance of 1 or 4 bytes. S and T: b and z, in `test`. '.': no instruction that a compiler writes.
constexpr std::string_view kPlainForms =
    "MMMMbz..MMMMbz..MMMMbz..MMMMbz..MMMMbz..MMMMbz..MMMMbz..MMMMbz.."
    "................----------------...M....zZbB----jjjjjjjjjjjjjjjj"
    "BZ.BMMMMMMMMMMMM----------.-----aaaa----bz------bbbbbbbbvvvvvvvv"
    "BBw-..BZe-w--b.-MMMM...-MMMMMMMMjjjjbbbbll.j----.-..--ST------MM";
// After 0x0f.
constexpr std::string_view kEscapedForms =
    "MMMM.-----.-.M-BMMMMMMMMMMMMMMMMMMMM....MMMMMMMM------.-........"
    "MMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMBBBBMMM-MMMMMMMM"
    "llllllllllllllllMMMMMMMMMMMMMMMM---MBMMM---MBMMMMMMMMMMMMMBMMMMM"
    "MMBMBBBM--------MMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMM";
static_assert(kPlainForms.size() == 256 && kEscapedForms.size() == 256);

class X86Reader {
 public:
  X86Reader(std::string_view code, uint64_t address) : code_(code) { instruction_.address = address; }

  // It may reach beyond the code.
  std::optional<Instruction> read() {
    constexpr size_t kLongest = 15;
    read_prefixes();
    const char form = read_opcode();
    if (form == '.') return std::nullopt;
    if (form >= 'A' && form <= 'Z') read_operands();
    read_immediate(form);
    if (at_ > kLongest) return std::nullopt;
    instruction_.length = at_;
    if (instruction_.relative_at != 0) instruction_.target += instruction_.end();
    instruction_.flow = flow();
    if (has_address_) instruction_.access = access();
    if (instruction_.offset != 0 && access() != Access::read) instruction_.offset = 0;
    instruction_.branches_on_zero = instruction_.flow == Flow::branch && (opcode_ & 0xe) == 4;
    instruction_.tests_lowest_bit = immediate_ == 1 && is_and_or_test();
    instruction_.is_padding = !is_vector_ && (map_ == 0 ? (opcode_ == 0x90 && (rex_ & 1) == 0) || opcode_ == 0xcc
                                                        : map_ == 1 && opcode_ == 0x1f);
    return instruction_;
  }

 private:
  uint8_t peek() const { return at_ < code_.size() ? code_[at_] : 0; }
  uint8_t take() {
    const uint8_t byte = peek();
    ++at_;
    return byte;
  }
  int64_t take_number(unsigned bytes) {
    uint64_t bits = 0;
    for (unsigned number = 0; number < bytes; ++number) bits |= uint64_t{take()} << 8 * number;
    return sign_extend(bits, 8 * bytes);
  }
  void take_distance(unsigned bytes) {
    instruction_.relative_at = at_;
    instruction_.target = take_number(bytes);
  }

  void take_constant(unsigned bytes) {
    immediate_ = take_number(bytes);
    if (bytes >= 4) instruction_.constant = immediate_;
  }

  void read_prefixes() {
    constexpr std::string_view kPrefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    while (kPrefixes.find(static_cast<char>(peek())) != std::string_view::npos || (peek() & 0xf0) == 0x40) {
      const uint8_t prefix = take();
      rex_ = (prefix & 0xf0) == 0x40 ? prefix : 0;
      is_short_ |= prefix == 0x66;
      has_short_address_ |= prefix == 0x67;
      is_thread_local_ |= prefix == 0x64 || prefix == 0x65;
    }
  }

  char read_opcode() {
    opcode_ = take();
    if (opcode_ == 0x0f) {
      map_ = peek() == 0x38 ? 2 : peek() == 0x3a ? 3 : 1;
      at_ += map_ == 1 ? 0 : 1;
    } else if (opcode_ == 0xc4 || opcode_ == 0xc5 || opcode_ == 0x62) {
      // VEX in its two lengths, and EVEX.
      is_vector_ = true;
      map_ = opcode_ == 0xc5 ? 1 : peek() & (opcode_ == 0xc4 ? 0x1f : 7);
      at_ += opcode_ == 0xc5 ? 1 : opcode_ == 0xc4 ? 2 : 3;
    } else {
      const bool is_xop = opcode_ == 0x8f && (peek() & 0x38) != 0;
      const bool is_xbegin = opcode_ == 0xc7 && peek() == 0xf8;
      return is_xop || is_xbegin ? '.' : kPlainForms[opcode_];
    }
    opcode_ = take();
    if (map_ == 1) return kEscapedForms[opcode_];
    if (map_ == 3) return 'B';
    return map_ == 2 || map_ == 5 || map_ == 6 ? 'M' : '.';
  }

  void read_operands() {
    const uint8_t byte = take();
    const unsigned mode = byte >> 6;
    extension_ = byte >> 3 & 7;
    if (mode == 3) return;
    const bool has_index = (byte & 7) == 4;
    const unsigned base = (has_index ? take() : byte) & 7;
    if (mode != 0) {
      const bool is_on_stack = base == 4 && (rex_ & 1) == 0;
      const auto offset = static_cast<int32_t>(take_number(mode == 1 ? 1 : 4));
      if (!is_on_stack) instruction_.offset = offset;
    } else if (base == 5 && has_index) {
      instruction_.target = take_number(4);
      has_address_ = !is_thread_local_;
    } else if (base == 5) {
      take_distance(4);
      has_address_ = true;
    }
  }

  void read_immediate(char form) {
    const bool is_wide = (rex_ & 8) != 0;
    const unsigned full = is_short_ && !is_wide ? 2 : 4;
    const bool is_test = extension_ < 2;
    if (form == 'j' || form == 'l') take_distance(form == 'j' ? 1 : 4);
    if (form == 'b' || form == 'B' || (form == 'S' && is_test)) immediate_ = take_number(1);
    if (form == 'z' || form == 'Z' || (form == 'T' && is_test)) take_constant(full);
    if (form == 'w' || form == 'e') at_ += form == 'w' ? 2 : 3;
    if (form == 'v') take_constant(is_wide ? 8 : full);
    if (form == 'a') at_ += has_short_address_ ? 4 : 8;
  }

  Flow flow() const {
    if (map_ == 1 && !is_vector_)
      return (opcode_ & 0xf0) == 0x80 ? Flow::branch : opcode_ == 0x0b ? Flow::stop : Flow::next;
    if (map_ != 0) return Flow::next;
    if ((opcode_ & 0xf0) == 0x70 || (opcode_ & 0xfc) == 0xe0) return Flow::branch;
    if (opcode_ == 0xe8) return Flow::call;
    if (opcode_ == 0xe9 || opcode_ == 0xeb) return Flow::jump;
    if ((opcode_ & 0xf6) == 0xc2 || opcode_ == 0xcc || opcode_ == 0xf4) return Flow::stop;
    if (opcode_ != 0xff || extension_ < 2 || extension_ > 5) return Flow::next;
    return extension_ < 4 ? Flow::indirect_call : Flow::indirect_jump;
  }

  bool is_and_or_test() const {
    if (map_ != 0) return false;
    const bool is_on_accumulator = (opcode_ & 0xfe) == 0x24 || (opcode_ & 0xfe) == 0xa8;
    return is_on_accumulator || (opcode_ & 0xfe) == 0xf6 || ((opcode_ & 0xfc) == 0x80 && extension_ == 4);
  }

  Access access() const {
    const auto is_among = [&](std::string_view opcodes) {
      return opcodes.find(static_cast<char>(opcode_)) != std::string_view::npos;
    };
    if (map_ == 1) {
      if (is_among("\xab\xb0\xb1\xb3\xbb\xc0\xc1\xc7") || (opcode_ == 0xba && extension_ > 4)) return Access::update;
      return is_among("\x11\x13\x17\x29\x7f\xd6") || (opcode_ & 0xf0) == 0x90 ? Access::write : Access::read;
    }
    if (map_ != 0) return Access::read;
    if (opcode_ == 0x8d) return Access::address;
    if (is_among("\x88\x89\xc6\xc7")) return Access::write;
    const bool is_arithmetic = (opcode_ < 0x38 && (opcode_ & 6) == 0) || (is_among("\x80\x81\x83") && extension_ != 7);
    const bool is_unary = (is_among("\xfe\xff") && extension_ < 2) || (is_among("\xf6\xf7") && extension_ / 2 == 1);
    return is_arithmetic || is_unary || is_among("\x86\x87") ? Access::update : Access::read;
  }

  std::string_view code_;
  size_t at_ = 0;
  Instruction instruction_;
  int64_t immediate_ = 0;
  unsigned map_ = 0;  // Of opcodes: 1 to 3 are those after 0x0f, 0x0f 0x38 and 0x0f 0x3a.
  uint8_t opcode_ = 0;
  uint8_t extension_ = 0;  // The middle field of ModRM.
  uint8_t rex_ = 0;
  bool is_short_ = false;
  bool has_short_address_ = false;
  bool is_thread_local_ = false;
  bool is_vector_ = false;
  bool has_address_ = false;
};

}  // namespace

std::optional<std::vector<Instruction>> decode_x86(std::string_view code, uint64_t address) {
  std::vector<Instruction> instructions;
  // Linkers may fill the gap after a function with zeros.
  for (size_t at = 0; code.find_first_not_of('\0', at) != std::string_view::npos; at += instructions.back().length) {
    const std::optional<Instruction> next = X86Reader(code.substr(at), address + at).read();
    if (!next || at + next->length > code.size()) return std::nullopt;
    instructions.push_back(*next);
  }
  return instructions;
}

}  // namespace tracelens::patch
