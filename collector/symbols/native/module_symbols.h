#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "collector/symbols/native/symbol.h"

namespace tracelens::symbols {

// An executable or a library, as the traced process described it.
struct ModuleFile {
  std::string path;
  std::string build_id;  // Raw bytes; empty if it has none.
  bool is_executable = false;
  int descriptor = -1;  // Opened when the module was first seen, as the path may name another file by now. Or -1.
};

// The names in one module. Used by one thread at a time.
class ModuleSymbols {
 public:
  // Takes over the descriptor. A file that is missing, damaged or of another build id gives no names, never wrong ones.
  static std::unique_ptr<ModuleSymbols> open(ModuleFile file);
  virtual ~ModuleSymbols() = default;

  // The frames at an instruction, outermost first, then those inlined into it. Never empty.
  // `address` is the file's own: the run-time address less the load bias.
  virtual std::vector<Symbol> resolve(uint64_t address) = 0;
};

}  // namespace tracelens::symbols
