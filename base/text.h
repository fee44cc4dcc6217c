#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace tracelens {

// The text, safe to show on one line of a terminal. Control characters, marks that reorder text and bytes that are
// not UTF-8 are spelled out: \n, \x1b, \u202e.
std::string printable(std::string_view text);

template <class Prefixes = std::initializer_list<std::string_view>>
bool starts_with_any(std::string_view text, const Prefixes& prefixes) {
  // The first letter rules out nearly all, with no call. No prefix is empty.
  return !text.empty() && std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return text[0] == prefix[0] && text.starts_with(prefix);
  });
}

}  // namespace tracelens
