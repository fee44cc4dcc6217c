#pragma once

#include <cstdint>
#include <string>

#include "collector/profile/profile.h"

namespace tracelens::symbols {

// A profile::Frame before its strings are interned.
struct Symbol {
  std::string function;
  std::string module;
  std::string file;
  uint32_t line = 0;
  profile::Origin origin = profile::Origin::library;
  bool managed = false;
  bool is_provisional = false;  // Generated code whose address may be given to other code.
};

}  // namespace tracelens::symbols
