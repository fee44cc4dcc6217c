#pragma once

#include <regex.h>

#include <string>

namespace tracelens::viewer {

// A POSIX extended regular expression. std::regex would overflow the stack on a long template name.
class Pattern {
 public:
  explicit Pattern(const std::string& expression);  // Throws UserError.
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { regfree(&compiled_); }

  bool is_in(const std::string& text) const { return regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0; }

 private:
  regex_t compiled_{};
};

}  // namespace tracelens::viewer
