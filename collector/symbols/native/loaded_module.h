// Getting hold of a module of a running process, whatever has become of its path.
#pragma once

#include "base/descriptor.h"
#include "collector/symbols/native/module_symbols.h"

namespace tracelens::symbols {

// Where the module lies: the descriptors are those of the process's folder in /proc, and of its memory.
struct ModulePlace {
  int process_folder = -1;
  int memory = -1;
  uint64_t start = 0;
};

// `opened` is what the module's path leads to, if anything. If that is not what the process has loaded, this replaces
// it with the file that is, which may be deleted or a memfd. Failing that, it closes it and fills in `file.copy`.
void find_loaded_file(ModuleFile& file, Descriptor& opened, const ModulePlace& place);

// What that has found. Only on Linux.
class ElfFile;
std::optional<ElfFile> open_loaded_file(const ModuleFile& file, const Descriptor& opened);

// Fills in `file.search` for a process with a root of its own, while the process is still there.
void search_in_root(ModuleFile& file, const Descriptor& opened, const ModulePlace& place);

}  // namespace tracelens::symbols
