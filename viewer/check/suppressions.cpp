#include "viewer/check/suppressions.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/descriptor.h"
#include "base/error.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kLargestFile = size_t{1} << 20;
constexpr size_t kLongestQuote = 60;
constexpr size_t kNowhere = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

}  // namespace

std::vector<std::string> parse_suppressions(std::string_view text, const std::string& name) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kKind = "leak:";
  if (text.find('\0') != kNowhere)
    throw UserError(fmt::format("cannot read {}: not UTF-8 text. Save it as such.", name));
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> patterns;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t length = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trimmed(text.substr(0, length));
    text.remove_prefix(std::min(text.size(), length + (text.substr(length).starts_with("\r\n") ? 2 : 1)));
    if (line.empty() || line.starts_with('#')) continue;
    // No name has " #" in it, so that starts a comment.
    const std::string_view rule = line.substr(0, std::min(line.find(" #"), line.find("\t#")));
    const std::string_view pattern = rule.starts_with(kKind) ? trimmed(rule.substr(kKind.size())) : "";
    if (pattern.empty()) {
      throw UserError(fmt::format("{}:{}: '{}' is not a suppression. Write leak:PATTERN, or # before a comment.", name,
                                  number, line.substr(0, kLongestQuote)));
    }
    patterns.emplace_back(pattern);
  }
  return patterns;
}

std::vector<std::string> read_suppressions(const std::string& path) {
  const auto refuse = [&](std::string_view why) {
    return UserError(fmt::format("cannot read {}: {}. Give --suppress a file of leak:PATTERN lines.", path, why));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw refuse(describe_error(errno));
  std::string text(kLargestFile + 1, '\0');
  for (size_t size = 0; size < text.size();) {
    const ssize_t more = retry([&] { return read(file.get(), &text[size], text.size() - size); });
    if (more < 0) throw refuse(describe_error(errno));
    if (more == 0) return parse_suppressions(std::string_view(text).substr(0, size), path);
    size += static_cast<size_t>(more);
  }
  throw refuse("it is over 1 MiB");
}

bool suppression_matches(std::string_view pattern, std::string_view text) {
  if (text.empty()) return false;
  bool at_start = pattern.starts_with('^');
  if (at_start) pattern.remove_prefix(1);
  const bool at_end = pattern.ends_with('$');
  if (at_end) pattern.remove_suffix(1);
  for (size_t star = pattern.find('*'); star != kNowhere; star = pattern.find('*')) {
    const size_t found = text.find(pattern.substr(0, star));
    if (found == kNowhere || (at_start && found != 0)) return false;
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
    at_start = false;
  }
  if (at_start) return at_end ? text == pattern : text.starts_with(pattern);
  return at_end ? text.ends_with(pattern) : text.find(pattern) != kNowhere;
}

}  // namespace tracelens::viewer
