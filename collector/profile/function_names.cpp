#include "collector/profile/function_names.h"

#include <algorithm>

namespace tracelens::profile {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kLongestKeptArguments = 16;

bool is_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '_';
}

// Whether an operator's symbol, a group or noise could start or end here.
bool is_punctuation(char letter) {
  return letter == '(' || letter == ')' || letter == '<' || letter == '>' || letter == '[' || letter == '-' ||
         letter == ':';
}

// The length of the symbol after "operator", whose brackets pair with nothing.
size_t operator_length(std::string_view text) {
  for (const auto symbol :
       {"()"sv, "<=>"sv, "<<="sv, ">>="sv, "->*"sv, "<<"sv, ">>"sv, "<="sv, ">="sv, "->"sv, "<"sv, ">"sv, "[]"sv}) {
    if (text.starts_with(symbol)) return symbol.size();
  }
  return 0;
}

bool ends_with_operator(std::string_view text) {
  constexpr auto kWord = "operator"sv;
  return text.ends_with(kWord) && (text.size() == kWord.size() || !is_word(text[text.size() - kWord.size() - 1]));
}

// The length of the bracketed group that starts the text.
size_t group_length(std::string_view text) {
  size_t angles = 0;
  size_t parentheses = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_punctuation(text[i])) continue;
    const size_t symbol = ends_with_operator(text.substr(0, i)) ? operator_length(text.substr(i)) : 0;
    if (symbol > 0) {
      i += symbol - 1;
      continue;
    }
    if (text[i] == '(') ++parentheses;
    if (text[i] == ')' && parentheses-- == 0) return kNowhere;
    // Between parentheses an angle may be a comparison.
    if (text[i] == '<' && parentheses == 0) ++angles;
    if (text[i] == '>' && parentheses == 0 && text[i - 1] != '-') --angles;
    if (angles == 0 && parentheses == 0) return i + 1;
  }
  return kNowhere;
}

size_t noise_length(std::string_view text) {
  for (const auto noise : {"(anonymous namespace)::"sv, "[abi:cxx11]"sv, "::__cxx11"sv}) {
    if (text.starts_with(noise)) return noise.size();
  }
  return text.starts_with("::__1::") ? 5 : 0;
}

}  // namespace

std::string short_name(std::string_view function) {
  const size_t bracket = function.find_first_of("<([:");
  if (bracket == kNowhere) return std::string(function);
  // An F# name can have parentheses. Java's are dotted too, but end in their parameters, with no space before those.
  if (function.find('.') < bracket && function[bracket] == '(' &&
      (function[bracket - 1] == ' ' || !function.ends_with(')')))
    return std::string(function);
  std::string name;
  for (std::string_view rest = function; !rest.empty();) {
    size_t length = ends_with_operator(name) ? operator_length(rest) : 0;
    // In Rust's <T as Trait>::f, C#'s Program.<Main>$ and Go's pkg.(*T).f the brackets are the name.
    const bool opens = (rest[0] == '<' || rest[0] == '(') && !name.empty() && name.back() != '.' &&
                       name.back() != ':' && name.back() != '+';
    if (length > 0) {
      name += rest.substr(0, length);
    } else if (length = noise_length(rest); length > 0) {
      // Dropped.
    } else if (opens) {
      length = group_length(rest);
      if (length == kNowhere) return std::string(function);
      if (rest[0] == '<') name += length <= kLongestKeptArguments ? rest.substr(0, length) : "<…>"sv;
      if (rest[0] == '(' && rest.substr(length).starts_with(" const")) length += " const"sv.size();
    } else {
      length = std::find_if(rest.begin() + 1, rest.end(), is_punctuation) - rest.begin();
      name += rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return name;
}

bool is_unnamed(std::string_view function) {
  // From the end, so as not to read all of a long name.
  const std::string_view head = function.substr(0, function.find_last_not_of("0123456789abcdef") + 1);
  return head == "0x" || head.ends_with("+0x");
}

}  // namespace tracelens::profile
