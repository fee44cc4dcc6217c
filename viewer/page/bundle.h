// viewer/web as esbuild bundles it. embed.cmake writes the definitions.
#pragma once

#include <string_view>

namespace tracelens::page {

extern const std::string_view kScript;
extern const std::string_view kStyles;

}  // namespace tracelens::page
