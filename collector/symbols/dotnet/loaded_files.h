#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collector/symbols/dotnet/assembly.h"
#include "collector/symbols/dotnet/source_lines.h"
#include "collector/symbols/jit/process_info.h"

namespace tracelens::jit::dotnet {

// The assemblies and libraries that a process has mapped. It remembers them, so that names outlive the process.
class LoadedFiles {
 public:
  explicit LoadedFiles(const ProcessInfo& process) : process_(process) {}

  // Any thread may call these.
  void add(FileMapping mapping);
  void refresh();
  void refresh_if_code_changed();
  std::optional<FileMapping> code_at(uint64_t address) const;
  std::optional<FileMapping> find_assembly(std::string_view name) const;
  bool has_namesakes(std::string_view assembly) const;  // As when plug-ins bring different versions of it.
  std::optional<FileMapping> find_library(std::string_view name_in_import) const;
  std::vector<FileMapping> assemblies() const;

  // Nothing if the path no longer leads to the file that was mapped.
  static std::optional<symbols::InputFile> open(const FileMapping& mapping);

  // Reads it on first use. Null if that fails. For one thread only.
  const Assembly* assembly(const FileMapping& mapping);
  // Likewise. Null if the assembly has no PDB.
  const SourceLines* lines(const FileMapping& mapping);

 private:
  const ProcessInfo& process_;

  mutable std::mutex mutex_;
  std::string fingerprint_;
  std::map<uint64_t, FileMapping> code_;                     // By end.
  std::map<std::string, FileMapping, std::less<>> by_name_;  // One mapping of each file, by its base name.
  std::set<std::string, std::less<>> namesakes_;

  std::map<std::pair<std::string, uint64_t>, std::unique_ptr<Assembly>> assemblies_;  // By path and inode.
  std::map<std::pair<std::string, uint64_t>, std::unique_ptr<SourceLines>> lines_;
};

// The name that an assembly's file suggests.
std::string_view assembly_stem(std::string_view path);

}  // namespace tracelens::jit::dotnet
