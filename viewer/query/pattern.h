// The regular expressions of --match, which docs/reports.md describes. The page's search takes the same ones:
// viewer/web/src/model/pattern.ts adapts them to JavaScript's engine as this does to the C library's, and
// tests/web/search.test.mjs holds the two to the same answers.
#pragma once

#include <regex.h>

#include <string>
#include <string_view>
#include <vector>

namespace tracelens::viewer {

// regexec works on bytes, and a UTF-8 locale may not be installed. So each character is given one byte: itself for
// ASCII, and otherwise one that keeps its order among the other characters of the pattern.
class Alphabet {
 public:
  explicit Alphabet(std::string_view pattern);  // Throws UserError.

  std::string encode(std::string_view text) const;

 private:
  std::vector<std::string> characters_;  // Sorted.
};

// std::regex would overflow the stack on a long template name.
class Pattern {
 public:
  // Throws UserError, whose message starts with `option`.
  explicit Pattern(const std::string& expression, std::string_view option = "--match");
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { regfree(&compiled_); }

  bool is_in(std::string_view text) const;

 private:
  Alphabet alphabet_;
  bool ignores_case_ = true;
  regex_t compiled_{};
};

}  // namespace tracelens::viewer
