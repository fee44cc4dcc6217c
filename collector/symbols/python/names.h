// Gives a line of a Python function its frame: the qualified name, and whose code it is.
#pragma once

#include <map>

#include "collector/symbols/native/symbol.h"
#include "collector/symbols/python/function.h"
#include "collector/symbols/python/scopes.h"

namespace tracelens::symbols::python {

class Names {
 public:
  Symbol symbol(const Function& function, uint64_t line);

 private:
  profile::Origin origin_of(const Function& function);
  const Scopes& scopes_in(const std::string& file);

  std::map<std::string, Scopes> scopes_;
  std::map<std::string, bool> is_launcher_;
};

}  // namespace tracelens::symbols::python
