#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares one that conflicts with glibc's.
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace tracelens {
namespace {

std::string_view without_clone_suffix(std::string_view symbol) {
  // Dots alone prove nothing: Go and Rust have them in ordinary names.
  for (std::string_view suffix :
       {".cold", ".isra.", ".part.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias", ".__uniq."}) {
    size_t start = symbol.find(suffix);
    if (start == std::string_view::npos || start == 0) continue;
    size_t end = start + suffix.size();
    if (end == symbol.size() || symbol[end] == '.' || (symbol[end] >= '0' && symbol[end] <= '9')) {
      symbol = symbol.substr(0, start);
    }
  }
  return symbol;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string bare(without_clone_suffix(symbol.substr(0, symbol.find('@', 1))));
  if (!bare.starts_with("_Z") && !bare.starts_with("_R")) return bare;
  // By itself the demangler refuses more than 1,024 characters, for the sake of small stacks.
  constexpr size_t kLongest = 8192;
  if (bare.size() > kLongest) return bare;
  std::unique_ptr<char, decltype(&std::free)> text(
      cplus_demangle(bare.c_str(), DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT),
      &std::free);
  return text ? text.get() : bare;
}

}  // namespace tracelens
