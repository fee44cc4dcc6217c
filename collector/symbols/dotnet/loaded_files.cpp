#include "collector/symbols/dotnet/loaded_files.h"

#include <sys/stat.h>

#include "collector/symbols/native/origin.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr std::string_view kAssemblySuffix = ".dll";
constexpr std::string_view kDeleted = " (deleted)";

}  // namespace

std::string_view assembly_stem(std::string_view path) {
  std::string_view name = symbols::base_name(path);
  if (name.ends_with(kAssemblySuffix)) name.remove_suffix(kAssemblySuffix.size());
  return name;
}

void LoadedFiles::add(FileMapping mapping) {
  if (mapping.path.ends_with(kDeleted)) mapping.path.resize(mapping.path.size() - kDeleted.size());
  std::lock_guard lock(mutex_);
  const FileMapping& first = by_name_.try_emplace(std::string(symbols::base_name(mapping.path)), mapping).first->second;
  if (first.inode != mapping.inode) namesakes_.emplace(assembly_stem(mapping.path));
  if (!mapping.executable || !mapping.path.ends_with(kAssemblySuffix)) return;
  auto old = code_.upper_bound(mapping.start);
  while (old != code_.end() && old->second.start < mapping.end) old = code_.erase(old);
  code_.emplace_hint(old, mapping.end, mapping);
}

void LoadedFiles::refresh() {
  std::string fingerprint = process_.code_fingerprint();
  for (FileMapping& mapping : process_.file_mappings()) add(std::move(mapping));
  std::lock_guard lock(mutex_);
  fingerprint_ = fingerprint;
}

void LoadedFiles::refresh_if_code_changed() {
  std::string fingerprint = process_.code_fingerprint();
  if (std::lock_guard lock(mutex_); fingerprint == fingerprint_) return;
  refresh();
}

std::optional<FileMapping> LoadedFiles::code_at(uint64_t address) const {
  std::lock_guard lock(mutex_);
  auto found = code_.upper_bound(address);
  return found != code_.end() && found->second.start <= address ? std::optional(found->second) : std::nullopt;
}

std::optional<FileMapping> LoadedFiles::find_assembly(std::string_view name) const {
  std::lock_guard lock(mutex_);
  auto found = by_name_.find(std::string(name).append(kAssemblySuffix));
  return found != by_name_.end() ? std::optional(found->second) : std::nullopt;
}

bool LoadedFiles::has_namesakes(std::string_view assembly) const {
  std::lock_guard lock(mutex_);
  return namesakes_.contains(assembly);
}

std::optional<FileMapping> LoadedFiles::find_library(std::string_view name_in_import) const {
  // The runtime adds "lib" and ".so" as needed, and a symbolic link may add a version.
  std::string name(symbols::base_name(name_in_import));
  std::lock_guard lock(mutex_);
  for (const std::string& start : {name + ".so", "lib" + name + ".so", name, "lib" + name}) {
    auto found = by_name_.lower_bound(start);
    if (found == by_name_.end() || found->first.ends_with(kAssemblySuffix)) continue;
    if (found->first == start || found->first.starts_with(start + '.')) return found->second;
  }
  return std::nullopt;
}

std::vector<FileMapping> LoadedFiles::assemblies() const {
  std::lock_guard lock(mutex_);
  std::vector<FileMapping> all;
  for (const auto& [name, mapping] : by_name_) {
    if (name.ends_with(kAssemblySuffix)) all.push_back(mapping);
  }
  return all;
}

std::optional<symbols::InputFile> LoadedFiles::open(const FileMapping& mapping) {
  std::optional<symbols::InputFile> file = symbols::InputFile::open(mapping.path);
  struct stat status {};
  if (!file || fstat(file->descriptor(), &status) != 0 || status.st_ino != mapping.inode) return std::nullopt;
  return file;
}

const Assembly* LoadedFiles::assembly(const FileMapping& mapping) {
  auto [entry, fresh] = assemblies_.try_emplace({mapping.path, mapping.inode});
  if (fresh) {
    if (std::optional<symbols::InputFile> file = open(mapping)) entry->second = Assembly::read(std::move(*file));
  }
  return entry->second.get();
}

const SourceLines* LoadedFiles::lines(const FileMapping& mapping) {
  auto [entry, fresh] = lines_.try_emplace({mapping.path, mapping.inode});
  std::optional<symbols::InputFile> file = fresh ? open(mapping) : std::nullopt;
  if (file) entry->second = SourceLines::read(std::move(*file), mapping.path);
  return entry->second.get();
}

}  // namespace tracelens::jit::dotnet
