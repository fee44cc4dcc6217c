#include "base/text.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>

namespace tracelens {
namespace {

struct Character {
  uint32_t code = 0;
  size_t bytes = 0;  // 0 if the text does not start with UTF-8.
};

Character decode(std::string_view text) {
  constexpr std::array<uint32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  uint32_t code = lead & (0x7fU >> bytes);
  for (const unsigned char byte : text.substr(1, bytes - 1)) {
    if (byte >> 6 != 2) return {};
    code = code << 6 | (byte & 0x3fU);
  }
  if (code < kSmallest.at(bytes) || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
  return {code, bytes};
}

bool steers_terminal(uint32_t code) {
  return (code >= 0x80 && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const auto [code, bytes] = decode(text);
    if (code == '\n' || code == '\t') {
      safe += code == '\n' ? "\\n" : "\\t";
    } else if (code < ' ' || code == 0x7f) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (steers_terminal(code)) {
      safe += fmt::format("\\u{:04x}", code);
    } else {
      safe += text.substr(0, bytes);
    }
    text.remove_prefix(bytes > 0 ? bytes : 1);
  }
  return safe;
}

}  // namespace tracelens
