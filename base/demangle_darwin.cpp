// The system's demangler keeps a template's return type, and knows nothing of Rust.
#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "base/demangle.h"

namespace tracelens {

std::string demangle(std::string_view symbol) {
  std::string whole(symbol);
  if (!symbol.starts_with("_Z")) return whole;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(whole.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return text ? text.get() : whole;
}

}  // namespace tracelens
