// LeakSanitizer's suppression files: one "leak:PATTERN" a line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracelens::viewer {

// The patterns. Both throw UserError.
std::vector<std::string> parse_suppressions(std::string_view text, const std::string& name);
std::vector<std::string> read_suppressions(const std::string& path);

// A pattern matches anywhere in the text. * stands for anything, and ^ and $ for the two ends.
bool suppression_matches(std::string_view pattern, std::string_view text);

}  // namespace tracelens::viewer
