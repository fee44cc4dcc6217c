// The file of one of a process's modules.
#pragma once

#include <functional>

#include "collector/platform/platform.h"
#include "collector/symbols/native/elf_file.h"
#include "collector/track/memory_sources.h"

namespace tracelens::inspect {

std::optional<symbols::ElfFile> open_module_file(const platform::ProcessView& view, const track::MemorySource& module);

// Whether it has the messages of jemalloc, mimalloc or tcmalloc.
bool has_known_allocator(const symbols::ElfFile& file);

// Those of the full symbol table, or of the dynamic one in a stripped file.
void for_each_defined_function(const symbols::ElfFile& file,
                               const std::function<void(const char* name, const Elf64_Sym& symbol)>& visit);

}  // namespace tracelens::inspect
