#include "collector/symbols/native/type_names.h"

#include <algorithm>

namespace tracelens::symbols {
namespace {

void replace_everywhere(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

// Where the template argument that starts at `at` ends.
size_t end_of_argument(std::string_view text, size_t at) {
  for (int depth = 0; at < text.size(); ++at) {
    if (depth == 0 && (text[at] == ',' || text[at] == '>')) break;
    if (text[at] == '<') ++depth;
    if (text[at] == '>') --depth;
  }
  return at;
}

}  // namespace

std::string plain_type_name(std::string_view name) {
  std::string text(name);
  replace_everywhere(text, "std::__cxx11::", "std::");
  replace_everywhere(text, "std::__1::", "std::");
  replace_everywhere(text, " >", ">");
  replace_everywhere(text, " *", "*");
  for (const std::string_view usual :
       {", std::allocator<", ", std::char_traits<", ", std::default_delete<", ", std::equal_to<", ", std::hash<",
        ", std::less<", ", (__gnu_cxx::_Lock_policy)", ", alloc::alloc::Global", ", std::hash::random::RandomState",
        ", std::collections::hash::map::RandomState"}) {
    for (size_t at = 0; (at = text.find(usual, at)) != std::string::npos;)
      text.erase(at, end_of_argument(text, at + 1) - at);
  }
  replace_everywhere(text, "std::basic_string<char>", "std::string");
  return text;
}

bool is_standard_type(std::string_view name) {
  const auto spaces = {"std::", "__gnu_cxx::", "alloc::", "core::", "hashbrown::"};
  return std::ranges::any_of(spaces, [&](const char* space) { return name.starts_with(space); });
}

bool is_borrowing_type(std::string_view name) {
  const std::string_view bare = name.substr(0, name.find('<'));
  const auto endings = {"iterator", "::__wrap_iter", "::weak_ptr", "::Weak", "_view", "::span", "::reference_wrapper"};
  return is_standard_type(bare) && std::ranges::any_of(endings, [&](const char* end) { return bare.ends_with(end); });
}

}  // namespace tracelens::symbols
