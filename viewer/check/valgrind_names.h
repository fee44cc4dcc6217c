// valgrind matches "fun:" against mangled names, and a profile has demangled ones. This bridges the two.
#pragma once

#include <string>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

// The whole text must match. * stands for anything, and ? for one character.
bool wildcard_matches(const std::string& pattern, const std::string& text);

class FunctionPattern {
 public:
  explicit FunctionPattern(const std::string& pattern);

  bool matches(const std::string& function, bool is_inlined, profile::Origin origin) const;

 private:
  std::string plain_;        // The pattern, without a symbol's version.
  std::string demangled_;    // If it is a whole mangled name.
  std::string identifiers_;  // If it is a mangled name with wildcards: a pattern for the names that it spells out.
};

}  // namespace tracelens::viewer
