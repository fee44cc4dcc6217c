// Finds debug information that was moved out of a module. It never asks a server itself.
#pragma once

#include <optional>
#include <string>

#include "collector/symbols/native/debug_search.h"
#include "collector/symbols/native/elf_file.h"

namespace tracelens::symbols {

struct DebugFile {
  ElfFile elf;
  std::string path;
};

// Finds the files of one module. Build ids are raw bytes.
class DebugFinder {
 public:
  explicit DebugFinder(std::string module_path, DebugSearch search = {})
      : module_path_(std::move(module_path)), search_(std::move(search)) {}

  const std::string& chosen() const { return search_.chosen; }
  // By the build id, or by the debug link of `module`, which is null if the module's own file is gone.
  std::optional<DebugFile> debug_file(const ElfFile* module, const std::string& build_id);
  // The file into which dwz moved what a file, at `path`, has in common with others.
  std::optional<DebugFile> shared_file(const ElfFile& debug, const std::string& path);
  // The candidates for holding split units: .dwp packages, and the .dwo files of one unit. `path` is the skeletons'.
  std::vector<DebugFile> packages(const std::string& path);
  std::vector<DebugFile> unit_files(const std::string& path, const std::string& folder, const std::string& name);

  // Has the process's root keep the files of the module, while the process is sure to be there.
  void keep_files(const ElfFile& module);
  bool has_root() const { return search_.root != nullptr; }
  // What is open in the process's root cannot be unmounted.
  void leave_root() { search_.root.reset(); }

  // The first thing that was noted, as a clause, or "".
  const std::string& trouble() const { return trouble_; }
  void note_trouble(const std::string& clause);
  void note_unreadable(const std::string& path, std::string_view why);

 private:
  std::vector<DebugFile> open_all(const std::vector<std::string>& paths);
  void add_named(std::vector<std::string>& paths, const std::string& name) const;
  std::string real_path(const std::string& path) const;

  std::string module_path_;
  DebugSearch search_;
  std::string trouble_;
};

// The symbol table that Fedora and RHEL leave in a stripped module. Throws UnreadableDebugInfo.
std::optional<ElfFile> mini_debug_info(const ElfFile& module);

}  // namespace tracelens::symbols
