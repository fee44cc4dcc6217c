#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "collector/profile/name_sources.h"
#include "collector/symbols/native/debug_search.h"
#include "collector/symbols/native/symbol.h"

namespace tracelens::symbols {

// An executable or a library, as the traced process described it.
struct ModuleFile {
  std::string path;
  std::string build_id;  // Raw bytes; empty if it has none.
  bool is_executable = false;
  int descriptor = -1;  // Opened when the module was first seen, as the path may name another file by now. Or -1.
  std::string copy;     // Stands in for a file that was gone even then: see copy_loaded_module().
  DebugSearch search;
  std::optional<profile::Origin> origin;  // If it has been decided already.
  std::string started_as;                 // See profile::Module.
};

// The names in one module. Used by one thread at a time.
class ModuleSymbols {
 public:
  // Takes over the descriptor. A file that is missing, damaged or of another build id gives no names, never wrong ones.
  static std::unique_ptr<ModuleSymbols> open(ModuleFile file);
  virtual ~ModuleSymbols() = default;

  // For when all the addresses are known beforehand, and time does not matter. On macOS only this gives lines.
  virtual void prepare(const std::set<uint64_t>& /*addresses*/) {}

  // The frames at an instruction, outermost first, then those inlined into it. Never empty.
  // `address` is the file's own: the run-time address less the load bias.
  virtual std::vector<Symbol> resolve(uint64_t address) = 0;

  struct Status {
    profile::NameSource source = profile::NameSource::none;
    std::string path;     // Of the file that has them.
    std::string trouble;  // A clause on debug information that is there but of no use, as far as was seen. Or "".
  };
  virtual Status status() const = 0;
};

// What a file could give names to. A universal Mach-O file holds several modules.
struct FileContents {
  std::string build_id;
  profile::NameSource source = profile::NameSource::none;
  bool is_cut_off = false;
};
std::vector<FileContents> identify_file(const std::string& path);

}  // namespace tracelens::symbols
