#include "collector/symbols/python/scopes.h"

#include <algorithm>

namespace tracelens::symbols::python {
namespace {

// Python allows no more.
constexpr size_t kDeepestNesting = 100;

// The length of the string literal at the start of the text.
size_t length_of_literal(std::string_view text) {
  const std::string_view quote = text.substr(0, text.starts_with(std::string(3, text[0])) ? 3 : 1);
  for (size_t at = quote.size(); at < text.size(); ++at) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '\n' && quote.size() == 1) return at;
    if (text[at] == '\\') at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
  }
  return text.size();
}

// Takes a line off the text, with all that continue it.
std::string_view take_logical_line(std::string_view& text) {
  size_t at = 0;
  for (size_t brackets = 0; at < text.size() && (text[at] != '\n' || brackets > 0);) {
    const char letter = text[at];
    if (letter == '(' || letter == '[' || letter == '{') ++brackets;
    if ((letter == ')' || letter == ']' || letter == '}') && brackets > 0) --brackets;
    if (letter == '"' || letter == '\'') {
      at += length_of_literal(text.substr(at));
    } else if (letter == '#') {
      at = std::min(text.find('\n', at), text.size());
    } else {
      at += letter != '\\' ? 1 : text.substr(at + 1).starts_with("\r\n") ? 3 : 2;
    }
  }
  const std::string_view line = text.substr(0, at);
  text.remove_prefix(std::min(at + 1, text.size()));
  return line;
}

bool take_keyword(std::string_view& text, std::string_view keyword) {
  const size_t next = text.find_first_not_of(" \t", keyword.size());
  if (!text.starts_with(keyword) || next == keyword.size() || next == text.npos) return false;
  text.remove_prefix(next);
  return true;
}

}  // namespace

Scopes::Scopes(std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  std::vector<int32_t> open;
  uint32_t decorated_from = 0;
  for (uint32_t last = 0; !source.empty();) {
    std::string_view text = take_logical_line(source);
    const uint32_t first = last + 1;
    last = first + std::ranges::count(text, '\n');
    const size_t indent = text.find_first_not_of(" \t\f\r");
    if (indent == text.npos || text[indent] == '#') continue;
    text.remove_prefix(indent);
    while (!open.empty() && scopes_[open.back()].indent >= indent) open.pop_back();
    for (const int32_t scope : open) scopes_[scope].last_line = last;
    if (decorated_from == 0) decorated_from = first;
    if (text.starts_with('@')) continue;
    take_keyword(text, "async");
    const bool is_class = take_keyword(text, "class");
    if ((is_class || take_keyword(text, "def")) && open.size() < kDeepestNesting) {
      scopes_.push_back({std::string(text.substr(0, text.find_first_of("(: \t\\"))),
                         open.empty() ? kModule : open.back(), is_class, indent, decorated_from, last, last});
      open.push_back(static_cast<int32_t>(scopes_.size()) - 1);
    }
    decorated_from = 0;
  }
}

std::string Scopes::prefix_within(int32_t scope) const {
  std::string prefix;
  for (; scope != kModule; scope = scopes_[scope].parent) {
    prefix.insert(0, scopes_[scope].name + (scopes_[scope].is_class ? "." : ".<locals>."));
  }
  return prefix;
}

std::string Scopes::qualify(const std::string& name, uint32_t first_line) const {
  const auto after = std::ranges::upper_bound(scopes_, first_line, {}, &Scope::first_line);
  if (after == scopes_.begin() || name == "<module>") return name;
  auto scope = static_cast<int32_t>(after - scopes_.begin()) - 1;
  if (!name.starts_with('<')) {
    const bool is_defined = scopes_[scope].name == name && first_line <= scopes_[scope].header_end;
    return is_defined ? prefix_within(scopes_[scope].parent) + name : name;
  }
  // A lambda or a comprehension. One in a decorator or a default belongs to the scope around the definition.
  while (scope != kModule && (first_line > scopes_[scope].last_line || first_line <= scopes_[scope].header_end)) {
    scope = scopes_[scope].parent;
  }
  return prefix_within(scope) + name;
}

}  // namespace tracelens::symbols::python
