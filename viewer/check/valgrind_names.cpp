#include "viewer/check/valgrind_names.h"

#include <fnmatch.h>

#include <cctype>
#include <charconv>

#include "base/demangle.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

// Put around each identifier, so that a pattern for `make` does not match `make_all`.
constexpr char kBoundary = '\x01';

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string with_boundaries(std::string_view name) {
  std::string marked;
  bool in_identifier = false;
  for (const char letter : name) {
    const bool continues = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
    if (continues != in_identifier) marked += kBoundary;
    in_identifier = continues;
    marked += letter;
  }
  return in_identifier ? marked + kBoundary : marked;
}

// The last part of a Rust symbol changes with each build, so rules end in "17h*". A profile's name has no such part.
bool is_rust_hash(std::string_view piece) {
  return piece.starts_with("17h") && piece.find_first_not_of("0123456789abcdefE", 3) == std::string_view::npos;
}

// Keeps the identifiers of a piece of a mangled name, which has no wildcard. Codes for types become "*".
std::string identifiers_of_piece(std::string_view piece) {
  std::string pattern;
  std::string last;  // The identifier just before, if nothing came between.
  const auto add = [&](std::string_view mark, std::string_view identifier, bool is_whole) {
    pattern.append(last.empty() ? "" : "::").append(mark).append(1, kBoundary).append(identifier);
    if (is_whole) pattern += kBoundary;
    last = std::string(identifier);
  };
  while (!piece.empty()) {
    size_t length = 0;
    const char* end = std::from_chars(piece.data(), piece.data() + piece.size(), length).ptr;
    if (is_rust_hash(piece)) break;
    if (length > 0) {
      piece.remove_prefix(static_cast<size_t>(end - piece.data()));
      add("", piece.substr(0, length), length <= piece.size());
      piece.remove_prefix(std::min(length, piece.size()));
    } else if (piece.starts_with("St") && pattern.empty()) {
      add("", "std", true);
      piece.remove_prefix(2);
    } else if (!last.empty() && (piece[0] == 'C' || piece[0] == 'D')) {
      add(piece[0] == 'D' ? "~" : "", last, true);
      piece.remove_prefix(std::min<size_t>(2, piece.size()));
    } else {
      // A digit in a back reference such as "S1_" is not a length.
      const bool is_reference = piece.size() >= 3 && is_digit(piece[1]) && piece[2] == '_';
      piece.remove_prefix(is_reference ? 3 : 1);
      if (!pattern.ends_with('*')) pattern += '*';
      last.clear();
    }
  }
  return pattern;
}

// Empty if the pattern names nothing.
std::string identifiers_of(std::string_view pattern) {
  std::string result;
  for (size_t start = 0; start <= pattern.size();) {
    const size_t end = std::min(pattern.find_first_of("*?", start), pattern.size());
    std::string_view piece = pattern.substr(start, end - start);
    const bool is_head = piece.starts_with("_Z");
    if (is_head) piece.remove_prefix(std::min(piece.find_first_not_of("_ZNKL"), piece.size()));
    // Between wildcards, a word without its length is a part of some name.
    const bool is_word = !is_head && !piece.empty() && !is_digit(piece[0]) && piece[0] != 'E';
    result += is_word ? std::string(piece) : identifiers_of_piece(piece);
    result += '*';
    start = end + 1;
  }
  return result.find_first_not_of('*') == std::string::npos ? "" : result;
}

// The function's own name, as debug information has it: "allocate" of "std::allocator<int>::allocate(unsigned long)".
std::string unqualified(std::string_view function) {
  std::string name = short_name(function);
  if (name.find("operator") == std::string::npos) {
    for (int depth = 0; !name.empty() && (depth > 0 || name.ends_with('>')); name.pop_back()) {
      if (name.ends_with('>') && !name.ends_with("->")) ++depth;
      if (name.ends_with('<')) --depth;
    }
    if (name.ends_with("::")) name.resize(name.size() - 2);  // Rust has "call::<T>".
  }
  const size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

// The C library has several names for one function, and tools choose among them differently.
std::string_view public_name(std::string_view name) {
  for (const std::string_view prefix : {"__GI_", "__libc_", "__", "_IO_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name == "start_main" || name == "start_call_main") return "(below main)";
  return name == "clone3" ? "clone" : name;
}

}  // namespace

bool wildcard_matches(const std::string& pattern, const std::string& text) {
  std::string escaped;
  for (const char letter : pattern) {
    if (letter == '[' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return fnmatch(escaped.c_str(), text.c_str(), 0) == 0;
}

FunctionPattern::FunctionPattern(const std::string& pattern) : plain_(pattern.substr(0, pattern.find('@'))) {
  const size_t first_letter = plain_.find_first_not_of("*?");
  if (plain_.starts_with("_Znw") || plain_.starts_with("_Zna")) {
    // One form of new jumps to another and leaves no frame, so they cannot be told apart.
    plain_ = "operator new*";
  } else if (plain_.find_first_of("*?") == std::string::npos) {
    if (plain_.starts_with("_Z") || plain_.starts_with("_R")) {
      demangled_ = demangle(plain_);
    } else if (plain_.find('<') == std::string::npos) {
      plain_.resize(std::min(plain_.find('.'), plain_.size()));
    }
  } else if (first_letter != std::string::npos &&
             (plain_.find("_Z") == first_letter || is_digit(plain_[first_letter]))) {
    identifiers_ = identifiers_of(plain_);
  }
}

bool FunctionPattern::matches(const std::string& function, bool is_inlined, profile::Origin origin) const {
  if (wildcard_matches(plain_, function)) return true;
  if (!identifiers_.empty()) return wildcard_matches(identifiers_, with_boundaries(function));
  if (!demangled_.empty()) {
    // With debug information alone, a profile's name lacks the parameters.
    return demangled_ == function || demangled_.starts_with(function + "(");
  }
  if (is_inlined) return plain_ == "UnknownInlinedFun" || wildcard_matches(unqualified(plain_), unqualified(function));
  return origin == profile::Origin::runtime && public_name(plain_) == public_name(function);
}

}  // namespace tracelens::viewer
