#include "collector/symbols/jit/script_names.h"

#include <algorithm>
#include <array>

namespace tracelens::jit {
namespace {

using namespace std::string_view_literals;

constexpr std::array kV8Functions = {"JS"sv,   "LazyCompile"sv, "Function"sv, "InterpretedFunction"sv,
                                     "Eval"sv, "Script"sv};
constexpr std::array kV8Internals = {"Builtin"sv, "BytecodeHandler"sv, "Handler"sv, "Stub"sv, "RegExp"sv};
constexpr std::string_view kV8Tiers = "~^+*";

bool is_one_of(std::string_view word, const auto& words) { return std::ranges::find(words, word) != words.end(); }

// The position is that of the function's start, which as a frame's line would mislead.
std::string_view without_position(std::string_view place) {
  for (int part = 0; part < 2; ++part) {
    size_t colon = place.find_last_not_of("0123456789");
    if (colon != std::string_view::npos && place[colon] == ':') place = place.substr(0, colon);
  }
  return place;
}

// Both the name ("get size") and the path can hold spaces.
size_t start_of_place(std::string_view text) {
  size_t space = std::min({text.find(" /"), text.find(" file:"), text.find(" node:")});
  return space != std::string_view::npos ? space : text.rfind(' ');
}

}  // namespace

symbols::Symbol script_symbol(std::string_view entry) {
  symbols::Symbol symbol{
      .function = std::string(entry), .module = "[jit]", .origin = profile::Origin::application, .managed = true};
  std::string_view kind = entry.substr(0, entry.find(':'));
  if (kind == entry) return symbol;
  if (is_one_of(kind, kV8Internals)) symbol.origin = profile::Origin::runtime;
  if (!is_one_of(kind, kV8Functions)) return symbol;

  std::string_view text = entry.substr(kind.size() + 1);
  if (text.find_first_of(kV8Tiers) == 0) text.remove_prefix(1);
  if (text.starts_with('\'')) text.remove_prefix(1);  // Compiled for one closure.
  std::string_view name = text.substr(0, start_of_place(text));
  symbol.function = name.empty() ? "(anonymous)" : name;
  if (name != text) symbol.file = without_position(text.substr(name.size() + 1));
  if (symbol.file.starts_with("node:")) symbol.origin = profile::Origin::runtime;
  if (symbol.file.find("/node_modules/") != std::string::npos) symbol.origin = profile::Origin::library;
  return symbol;
}

}  // namespace tracelens::jit
