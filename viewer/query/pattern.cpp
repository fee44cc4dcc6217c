#include "viewer/query/pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cctype>
#include <charconv>
#include <cwctype>
#include <optional>

#include "base/error.h"

namespace tracelens::viewer {
namespace {

using ByteSet = std::bitset<256>;

// regcomp recurses on groups, and writes out each counted repeat.
constexpr size_t kDeepestGroup = 32;
constexpr size_t kLargestPattern = 4096;
constexpr size_t kMostRepeats = 255;
// Two bytes each: one for the character, one for those between it and the one before. 0xff stays free.
constexpr size_t kMostWideCharacters = 63;

// Pattern's constructor adds the name of the option.
UserError bad_pattern(std::string_view why) { return UserError(std::string(why)); }

std::string_view first_character(std::string_view text) {
  size_t length = 1;
  while ((text[0] & 0x80) != 0 && length < text.size() && (text[length] & 0xc0) == 0x80) ++length;
  return text.substr(0, length);
}

ByteSet named_class(const std::string& name) {
  const std::wctype_t type = std::wctype(name.c_str());
  if (type == 0) throw bad_pattern(fmt::format("there is no class [:{}:]", name));
  ByteSet set;
  for (size_t byte = 0; byte < 0x80; ++byte) set[byte] = std::iswctype(static_cast<wint_t>(byte), type) != 0;
  return set;
}

// What \d, \w, \s and their capitals stand for.
std::optional<ByteSet> shorthand_class(char letter) {
  const auto lower = static_cast<char>(letter | 0x20);
  if (lower != 'd' && lower != 'w' && lower != 's') return std::nullopt;
  ByteSet set = named_class(lower == 'd' ? "digit" : lower == 'w' ? "alnum" : "space");
  set['_'] = lower == 'w';
  return letter == lower ? set : ~set;
}

// In brackets, ']' is itself only at the start, '-' only at the end, and '[' and '^' only in certain company.
std::string bracket_expression(const ByteSet& set) {
  constexpr std::string_view kLast = "[^-";
  std::string text = set[']'] ? "[]\xff" : "[\xff";
  for (size_t byte = 1; byte < 0xff; ++byte) {
    const auto letter = static_cast<char>(byte);
    if (set[byte] && letter != ']' && kLast.find(letter) == std::string_view::npos) text += letter;
  }
  for (const char letter : kLast) {
    if (set[static_cast<size_t>(letter)]) text += letter;
  }
  return text + ']';
}

// Rewrites an encoded pattern as a POSIX extended expression that every C library reads alike.
class PosixTranslator {
 public:
  explicit PosixTranslator(std::string_view pattern) : rest_(pattern) {}

  std::string translate() {
    while (!rest_.empty()) {
      translate_next();
      if (size_ > kLargestPattern) throw bad_pattern("the pattern is too large");
    }
    if (!group_starts_.empty()) throw bad_pattern(R"(a group is not closed. Write \( for a parenthesis)");
    return posix_;
  }

 private:
  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  char take_letter(std::string_view otherwise) {
    if (rest_.empty()) throw bad_pattern(otherwise);
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    return letter;
  }

  void add(std::string_view posix, bool can_repeat) {
    posix_ += posix;
    ++size_;
    repeatable_size_ = can_repeat ? 1 : 0;
  }

  void translate_next() {
    if (take_counted_repeat()) return;
    const char letter = take_letter("");
    const std::string_view itself(&letter, 1);
    if (letter == '*' || letter == '+' || letter == '?') return repeat(itself, 1);
    if (letter == '^' || letter == '$' || letter == '|') return add(itself, false);
    if (letter == '.') return add(itself, true);
    if (letter == '(') return open_group();
    if (letter == ')') return close_group();
    if (letter == '[') return add(bracket_expression(take_set()), true);
    if (letter == '\\' && !rest_.empty() && std::string_view("bB<>").find(rest_[0]) != std::string_view::npos) {
      return add(std::string{'\\', take_letter("")}, false);
    }
    add(bracket_expression(members_of(letter)), true);
  }

  // Any other brace is itself, as in "{lambda".
  bool take_counted_repeat() {
    const size_t end = rest_.find_first_not_of("0123456789,", 1);
    if (rest_[0] != '{' || end == std::string_view::npos || rest_[end] != '}') return false;
    const std::string_view counts = rest_.substr(1, end - 1);
    if (std::ranges::count(counts, ',') > 1 || counts.find_first_not_of(',') == std::string_view::npos) return false;
    const size_t comma = counts.find(',');
    const std::string_view highest = counts.ends_with(',') ? counts.substr(0, comma) : counts.substr(comma + 1);
    size_t most = SIZE_MAX;
    std::from_chars(highest.data(), highest.data() + highest.size(), most);
    if (most > kMostRepeats) throw bad_pattern("a count of repeats is above 255");
    rest_.remove_prefix(end + 1);
    repeat(fmt::format("{{{}{}}}", comma == 0 ? "0" : "", counts), most + 1);
    return true;
  }

  void repeat(std::string_view quantifier, size_t copies) {
    if (repeatable_size_ == 0) throw bad_pattern(fmt::format("nothing to repeat. Write \\{0} for {0}", quantifier[0]));
    take("?");  // Whether a repeat is lazy does not change whether there is a match.
    size_ += repeatable_size_ * (quantifier == "+" ? 1 : copies - 1);
    add(quantifier, false);
  }

  void open_group() {
    take("?:");
    group_starts_.push_back(size_);
    if (group_starts_.size() > kDeepestGroup) throw bad_pattern("groups are nested too deeply");
    add("(", false);
  }

  void close_group() {
    if (group_starts_.empty()) throw bad_pattern(R"(a group is not opened. Write \) for a parenthesis)");
    add(")", true);
    repeatable_size_ = size_ - group_starts_.back();
    group_starts_.pop_back();
  }

  // Of a letter that has been taken, with the next one if this is a backslash.
  ByteSet members_of(char letter) {
    if (letter == '\\') {
      letter = take_letter("the pattern ends in a backslash");
      if (const std::optional<ByteSet> set = shorthand_class(letter)) return *set;
      if (std::isalnum(static_cast<unsigned char>(letter)) != 0)
        throw bad_pattern(fmt::format("\\{} means nothing", letter));
    }
    return ByteSet().set(static_cast<unsigned char>(letter));
  }

  ByteSet take_set_member() {
    if (const size_t end = rest_.find(":]", 2); rest_.starts_with("[:") && end != std::string_view::npos) {
      const std::string name(rest_.substr(2, end - 2));
      rest_.remove_prefix(end + 2);
      return named_class(name);
    }
    return members_of(take_letter(R"(a set is not closed. Write \[ for a bracket)"));
  }

  ByteSet take_set() {
    const bool is_negated = take("^");
    ByteSet set;
    do {
      const ByteSet from = take_set_member();
      set |= from;
      if (rest_.starts_with("-]") || !take("-")) continue;
      const ByteSet to = take_set_member();
      if (from.count() != 1 || to.count() != 1) throw bad_pattern("a range must be between two characters");
      for (ByteSet step = from; step != to; step <<= 1) {
        if (step.none()) throw bad_pattern("a range is out of order");
        set |= step << 1;
      }
    } while (!take("]"));
    return is_negated ? ~set : set;
  }

  std::string_view rest_;
  std::string posix_;
  size_t size_ = 0;             // In items, with repeats written out.
  size_t repeatable_size_ = 0;  // Of the last item. 0 if it cannot be repeated.
  std::vector<size_t> group_starts_;
};

bool has_capital(std::string_view pattern) {
  for (size_t at = 0; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
    if (pattern[at] >= 'A' && pattern[at] <= 'Z') return true;
  }
  return pattern.find("[:upper:]") != std::string_view::npos;
}

}  // namespace

Alphabet::Alphabet(std::string_view pattern) {
  for (; !pattern.empty(); pattern.remove_prefix(first_character(pattern).size())) {
    if ((pattern[0] & 0x80) != 0) characters_.emplace_back(first_character(pattern));
  }
  std::ranges::sort(characters_);
  characters_.erase(std::unique(characters_.begin(), characters_.end()), characters_.end());
  if (characters_.size() > kMostWideCharacters)
    throw bad_pattern("the pattern has over 63 different characters beyond ASCII");
}

std::string Alphabet::encode(std::string_view text) const {
  std::string encoded;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    text.remove_prefix(character.size());
    if ((character[0] & 0x80) == 0) {
      encoded += character[0];
      continue;
    }
    const auto next = std::lower_bound(characters_.begin(), characters_.end(), character);
    const bool is_in_pattern = next != characters_.end() && *next == character;
    encoded += static_cast<char>(0x80 + 2 * (next - characters_.begin()) + (is_in_pattern ? 1 : 0));
  }
  return encoded;
}

Pattern::Pattern(const std::string& expression, std::string_view option) try
    : alphabet_(expression), ignores_case_(!has_capital(expression)) {
  int flags = REG_EXTENDED | REG_NOSUB;
#ifdef REG_ENHANCED
  flags |= REG_ENHANCED;  // macOS knows \b only with this.
#endif
  const std::string posix = PosixTranslator(alphabet_.encode(expression)).translate();
  if (const int error = regcomp(&compiled_, posix.c_str(), flags); error != 0) {
    std::array<char, 128> reason{};
    regerror(error, &compiled_, reason.data(), reason.size());
    throw bad_pattern(reason.data());
  }
} catch (const UserError& error) {
  throw UserError(fmt::format("{}: {}.", option, error.what()));
}

bool Pattern::is_in(std::string_view text) const {
  std::string encoded = alphabet_.encode(text);
  for (char& letter : encoded) {
    if (ignores_case_ && letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return regexec(&compiled_, encoded.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace tracelens::viewer
