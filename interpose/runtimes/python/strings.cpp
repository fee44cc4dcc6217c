#include "interpose/runtimes/python/strings.h"

namespace tracelens::python {
namespace {

// Both types start with a length and a hash.
constexpr uintptr_t kLengthAfterType = 8;
constexpr uintptr_t kRestAfterType = 24;

}  // namespace

std::string_view contents_of_bytes(uintptr_t object) {
  if (object == 0) return {};
  const uintptr_t type = object + interpreter.offsets.object_type;
  return {reinterpret_cast<const char*>(type + kRestAfterType), read(type + kLengthAfterType)};
}

String::String(uintptr_t object) {
  if (object == 0) return;
  const uintptr_t type = object + interpreter.offsets.object_type;
  const uintptr_t state = type + kRestAfterType;
  // Whether it is interned comes first, and takes a whole byte where threads change it without the GIL.
  const uint32_t flags = read<uint32_t>(state) >> (interpreter.is_free_threaded && interpreter.minor >= 14 ? 8 : 2);
  const uint32_t width = flags & 7;
  const bool is_compact = (flags & 8) != 0;
  const bool is_ascii = (flags & 16) != 0;
  if (width != 1 && width != 2 && width != 4) return;
  const bool has_wide_copy = interpreter.minor < 12;
  const uintptr_t after_short_header = state + (has_wide_copy ? 16 : 8);
  const uintptr_t after_header = after_short_header + (has_wide_copy ? 24 : 16);
  // An instance of a subclass keeps its characters elsewhere.
  const uintptr_t characters = !is_compact ? read(after_header) : is_ascii ? after_short_header : after_header;
  characters_ = reinterpret_cast<const char*>(characters);
  length_ = read(type + kLengthAfterType);
  width_ = width;
}

size_t String::encode(std::span<char> into) const {
  constexpr size_t kLongestCharacter = 4;
  size_t used = 0;
  for (size_t number = 0; number < length_ && used + kLongestCharacter <= into.size(); ++number) {
    uint32_t character = 0;
    memcpy(&character, characters_ + number * width_, width_);
    // The second range stands for the bytes of a file's name that are not UTF-8.
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
      into[used++] = static_cast<char>(character);
      continue;
    }
    int following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    into[used++] = static_cast<char>(0xff80 >> following | character >> 6 * following);
    while (following-- > 0) into[used++] = static_cast<char>(0x80 | (character >> 6 * following & 0x3f));
  }
  return used;
}

}  // namespace tracelens::python
