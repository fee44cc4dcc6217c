#pragma once

#include <string>
#include <string_view>

namespace tracelens {

// The text, safe to show on one line of a terminal. Control characters, marks that reorder text and bytes that are
// not UTF-8 are spelled out: \n, \x1b, \u202e.
std::string printable(std::string_view text);

}  // namespace tracelens
