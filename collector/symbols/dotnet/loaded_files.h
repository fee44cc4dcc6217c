#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collector/symbols/dotnet/assembly.h"
#include "collector/symbols/dotnet/bundle.h"
#include "collector/symbols/dotnet/portable_pdb.h"
#include "collector/symbols/dotnet/precompiled_maps.h"
#include "collector/symbols/jit/process_info.h"

namespace tracelens::jit::dotnet {

// The assemblies and libraries that a process has mapped. It remembers them, so that names outlive the process.
class LoadedFiles {
 public:
  explicit LoadedFiles(const ProcessInfo& process);

  // Any thread may call these.
  void add(FileMapping mapping);
  void refresh();
  void refresh_if_code_changed();
  // The runtime copies a compressed assembly into memory, where no mapping tells of it. This looks for such a copy.
  void find_unpacked_code(uint64_t address);
  std::optional<FileMapping> code_at(uint64_t address) const;
  std::optional<FileMapping> find_assembly(std::string_view name) const;
  bool has_namesakes(std::string_view assembly) const;  // As when plug-ins bring different versions of it.
  std::optional<FileMapping> find_library(std::string_view name_in_import) const;
  std::vector<FileMapping> assemblies() const;
  std::optional<PeImage> image(const FileMapping& mapping) const;
  std::optional<PeImage> image(std::string_view assembly) const;
  const std::optional<Bundle>& bundle() const { return bundle_; }

  // Nothing if the path no longer leads to the file that was mapped.
  static std::optional<symbols::InputFile> open(const FileMapping& mapping);

  // Reads it on first use. Null if that fails. For one thread only.
  const Assembly* assembly(const FileMapping& mapping);
  // Likewise.
  const PortablePdb* pdb(const FileMapping& mapping);
  const PrecompiledMaps* maps(const FileMapping& mapping);

 private:
  template <class Content>
  using ByFile = std::map<std::pair<std::string, uint64_t>, std::unique_ptr<Content>>;  // By path and inode.

  template <class Content, class Read>
  const Content* read_once(ByFile<Content>& known, const FileMapping& mapping, Read read);
  FileMapping bundled_file(const Bundle::File& file) const;

  const ProcessInfo& process_;
  const std::string executable_;
  const std::optional<Bundle> bundle_;

  mutable std::mutex mutex_;
  std::string fingerprint_;
  std::map<uint64_t, FileMapping> code_;                     // By end.
  std::map<std::string, FileMapping, std::less<>> by_name_;  // One mapping of each file, by its base name.
  std::set<std::string, std::less<>> namesakes_;

  ByFile<Assembly> assemblies_;
  ByFile<PortablePdb> pdbs_;
  ByFile<PrecompiledMaps> maps_;
};

// The image that starts at this address in the process, in either form.
std::optional<PeImage> image_in_memory(const ProcessInfo& process, uint64_t start);

// The name that an assembly's file suggests.
std::string_view assembly_stem(std::string_view path);

}  // namespace tracelens::jit::dotnet
