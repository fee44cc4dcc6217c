// The values of Module::names.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tracelens::profile {

// From the least to the most.
enum class NameSource : uint8_t {
  none,
  exports,  // The functions that a stripped module offers to others.
  symbols,  // All functions.
  dwarf,    // Lines and inlined calls too.
};

constexpr std::string_view code_of(NameSource source) {
  constexpr std::array<std::string_view, 4> kCodes{"none", "exports", "symbols", "dwarf"};
  return kCodes.at(static_cast<size_t>(source));
}

// `none` for a code that is not known.
constexpr NameSource name_source(std::string_view code) {
  for (const NameSource source : {NameSource::exports, NameSource::symbols, NameSource::dwarf}) {
    if (code == code_of(source)) return source;
  }
  return NameSource::none;
}

}  // namespace tracelens::profile
