// Finds debug information that was moved out of a module. Only local files are tried, never a debuginfod server.
#pragma once

#include <optional>
#include <string>

#include "collector/symbols/native/elf_file.h"

namespace tracelens::symbols {

struct DebugFile {
  ElfFile elf;
  std::string path;
};

std::optional<DebugFile> debug_file_by_id(const std::string& build_id);

// Follows the .gnu_debuglink of the module at `path`.
std::optional<DebugFile> debug_file_by_link(const ElfFile& module, const std::string& path);

// The file into which dwz moved what this debug file has in common with others.
std::optional<DebugFile> shared_debug_file(const ElfFile& debug, const std::string& path);

}  // namespace tracelens::symbols
