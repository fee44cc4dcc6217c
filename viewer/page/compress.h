#pragma once

#include <string>
#include <string_view>

namespace tracelens::page {

// In the zlib format, which a browser's DecompressionStream calls "deflate".
std::string compress(std::string_view bytes);

}  // namespace tracelens::page
