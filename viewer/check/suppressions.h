// Suppression files: LeakSanitizer's, with one "leak:PATTERN" a line, and valgrind's, with a rule between braces.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracelens::viewer {

// One line of a valgrind rule.
struct FramePattern {
  enum class Kind : uint8_t { function, object, source, any_frames };
  Kind kind;
  std::string pattern;
};

struct Suppression {
  std::string name;                  // "leak:PATTERN", or a valgrind rule's name.
  std::string place;                 // "FILE:LINE"
  std::string pattern;               // LeakSanitizer's, for any frame. Empty in a valgrind rule,
  std::vector<FramePattern> frames;  // which describes the stack from its innermost frame out.
  bool takes_direct = true;
  bool takes_indirect = true;
};

// Both leave out valgrind's rules for other errors than leaks, and throw UserError.
std::vector<Suppression> parse_suppressions(std::string_view text, const std::string& name);
std::vector<Suppression> read_suppressions(const std::string& path);

// A LeakSanitizer pattern matches anywhere in the text. * stands for anything, and ^ and $ for the two ends.
bool suppression_matches(std::string_view pattern, std::string_view text);

}  // namespace tracelens::viewer
