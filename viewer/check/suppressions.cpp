#include "viewer/check/suppressions.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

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

bool lists(std::string_view list, std::string_view wanted) {
  for (size_t comma = list.find(','); comma != kNowhere; comma = list.find(',')) {
    if (trimmed(list.substr(0, comma)) == wanted) return true;
    list.remove_prefix(comma + 1);
  }
  return trimmed(list) == wanted;
}

class SuppressionParser {
 public:
  SuppressionParser(std::string_view text, const std::string& name) : rest_(text), name_(name) {}

  std::vector<Suppression> parse() {
    std::vector<Suppression> rules;
    while (next_line()) {
      if (line_ != "{") {
        rules.push_back(parse_leak_line());
      } else if (std::optional<Suppression> rule = parse_valgrind_rule()) {
        rules.push_back(std::move(*rule));
      }
    }
    return rules;
  }

 private:
  // Skips empty lines and comments. False at the end of the text.
  bool next_line() {
    while (!rest_.empty()) {
      const size_t length = std::min(rest_.find_first_of("\r\n"), rest_.size());
      const std::string_view line = trimmed(rest_.substr(0, length));
      rest_.remove_prefix(std::min(rest_.size(), length + (rest_.substr(length).starts_with("\r\n") ? 2 : 1)));
      ++number_;
      if (line.empty() || line.starts_with('#')) continue;
      // No name has " #" in it, so that starts a comment.
      line_ = trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
      return true;
    }
    return false;
  }

  std::string place() const { return fmt::format("{}:{}", name_, number_); }

  UserError refusal(std::string_view why) const {
    return UserError(fmt::format("{}: '{}' {}", place(), line_.substr(0, kLongestQuote), why));
  }

  // What follows a prefix such as "fun:" in the current line. Empty if the line starts otherwise.
  std::string_view after(std::string_view prefix) const {
    return line_.starts_with(prefix) ? trimmed(line_.substr(prefix.size())) : "";
  }

  Suppression parse_leak_line() const {
    const std::string pattern(after("leak:"));
    if (pattern.empty()) throw refusal("is not a suppression. Write leak:PATTERN, or # before a comment.");
    return {"leak:" + pattern, place(), pattern};
  }

  std::optional<Suppression> parse_valgrind_rule() {
    Suppression rule{.place = place()};
    const auto next_in_rule = [&] {
      if (!next_line() || line_ == "{")
        throw UserError(rule.place + ": the rule that starts here has no end. Close it with }.");
      return line_ != "}";
    };
    if (next_in_rule()) rule.name = line_;
    if (rule.name.empty() || !next_in_rule() || line_.find(':') == kNowhere || find_frame()) {
      throw refusal("comes too early. A valgrind rule has a name, then a kind such as Memcheck:Leak, then frames.");
    }
    const size_t colon = line_.find(':');
    const bool is_for_leaks = lists(line_.substr(0, colon), "Memcheck") && after(line_.substr(0, colon + 1)) == "Leak";
    while (next_in_rule()) {
      if (is_for_leaks) add_line(rule);
    }
    if (!is_for_leaks) return std::nullopt;
    if (rule.frames.empty()) throw refusal("ends a rule with no frames. Add a line such as fun:malloc.");
    return rule;
  }

  std::optional<FramePattern> find_frame() const {
    using enum FramePattern::Kind;
    if (line_ == "...") return FramePattern{any_frames};
    for (const auto& [prefix, kind] : {std::pair{"fun:", function}, {"obj:", object}, {"src:", source}}) {
      if (!after(prefix).empty()) return FramePattern{kind, std::string(after(prefix))};
    }
    return std::nullopt;
  }

  void add_line(Suppression& rule) const {
    if (std::optional<FramePattern> frame = find_frame()) return rule.frames.push_back(std::move(*frame));
    const std::string_view kinds = after("match-leak-kinds:");
    const auto has = [&](std::string_view kind) { return lists(kinds, kind); };
    constexpr std::array kLeakKinds{"definite", "indirect", "possible", "reachable", "all", "none"};
    if (std::ranges::none_of(kLeakKinds, has)) {
      throw refusal(
          "is not part of a valgrind rule. Write fun:, obj:, src:, ... or match-leak-kinds: definite,indirect.");
    }
    // What valgrind calls possibly lost or reachable is not leaked here.
    rule.takes_direct = has("definite") || has("all");
    rule.takes_indirect = has("indirect") || has("all");
  }

  std::string_view rest_;
  const std::string& name_;
  std::string_view line_;
  size_t number_ = 0;
};

}  // namespace

std::vector<Suppression> parse_suppressions(std::string_view text, const std::string& name) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.find('\0') != kNowhere)
    throw UserError(fmt::format("cannot read {}: not UTF-8 text. Save it as such.", name));
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return SuppressionParser(text, name).parse();
}

std::vector<Suppression> read_suppressions(const std::string& path) {
  const auto refuse = [&](std::string_view why) {
    return UserError(
        fmt::format("cannot read {}: {}. Give --suppress a file of LeakSanitizer's or valgrind's.", path, why));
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
