// What the loader knows of a module, for when its section headers or its whole file are gone.
#pragma once

#include "collector/symbols/native/elf_file.h"

namespace tracelens::symbols {

struct RebuiltSections {
  std::vector<Elf64_Shdr> sections{Elf64_Shdr{}};
  std::string names{'\0'};
};

// Headers for the notes, the code and the dynamic symbols, worked out from the program headers.
RebuiltSections rebuild_sections(const InputFile& file, const Elf64_Ehdr& header);

// A file that has as much as rebuild_sections() needs, made from a module that lies at `start` in a process's memory.
// `memory` is its /proc/PID/mem. Empty if that cannot be read.
std::string copy_loaded_module(int memory, uint64_t start);

}  // namespace tracelens::symbols
