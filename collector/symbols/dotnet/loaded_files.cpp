#include "collector/symbols/dotnet/loaded_files.h"

#include <sys/stat.h>

#include "collector/symbols/dotnet/single_file.h"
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

std::optional<PeImage> image_in_memory(const ProcessInfo& process, uint64_t start) {
  constexpr uint64_t kLargestPart = 256 << 20;
  const ImageSource source = [&process, start](uint64_t offset, uint64_t bytes) {
    return bytes <= kLargestPart ? process.read(start + offset, bytes) : std::string();
  };
  for (const PeImage::Form form : {PeImage::Form::loaded, PeImage::Form::flat}) {
    std::optional<PeImage> image = PeImage::open(source, form);
    if (image && image->read({image->metadata().rva, 4}) == "BSJB") return image;
  }
  return std::nullopt;
}

LoadedFiles::LoadedFiles(const ProcessInfo& process)
    : process_(process), executable_(process.executable()), bundle_(read_bundle(executable_)) {
  if (!bundle_) return;
  for (const Bundle::File& file : bundle_->files()) {
    if (file.name.ends_with(kAssemblySuffix)) add(bundled_file(file));
  }
}

FileMapping LoadedFiles::bundled_file(const Bundle::File& file) const {
  return {.path = executable_.substr(0, executable_.rfind('/') + 1) + file.name,
          .bundled = &file - bundle_->files().data()};
}

void LoadedFiles::add(FileMapping mapping) {
  if (mapping.path.ends_with(kDeleted)) mapping.path.resize(mapping.path.size() - kDeleted.size());
  std::lock_guard lock(mutex_);
  const FileMapping& first = by_name_.try_emplace(std::string(symbols::base_name(mapping.path)), mapping).first->second;
  if (first.inode != mapping.inode) namesakes_.emplace(assembly_stem(mapping.path));
  const bool may_hold_assembly = mapping.path.ends_with(kAssemblySuffix) || (bundle_ && mapping.path == executable_);
  if (!mapping.executable || !may_hold_assembly) return;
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
  if (found == code_.end() || found->second.start > address) return std::nullopt;
  const FileMapping& mapping = found->second;
  if (!bundle_ || mapping.path != executable_) return mapping;
  // Neighbours in a bundle share a page, so the address decides, not the mapping.
  const uint64_t offset = address - mapping.start + mapping.offset;
  const Bundle::File* file = bundle_->file_at(offset);
  if (file == nullptr) return std::nullopt;
  FileMapping rest = bundled_file(*file);
  rest.start = address;
  rest.end = mapping.end;
  rest.offset = offset - file->offset;
  return rest;
}

void LoadedFiles::find_unpacked_code(uint64_t address) {
  constexpr uint64_t kAlignment = 64 << 10;
  constexpr uint64_t kLargestImage = 256 << 20;
  if (!bundle_ || !bundle_->has_compressed_files()) return;
  uint64_t base = address / kAlignment * kAlignment;
  while (base != 0 && address - base < kLargestImage && process_.read(base, 2) != "MZ") base -= kAlignment;
  const std::optional<PeImage> image = image_in_memory(process_, base);
  const auto tables = image ? MetadataTables::parse(image->read(image->metadata())) : std::nullopt;
  std::optional<FileMapping> mapping = tables ? find_assembly(assembly_name(*tables)) : std::nullopt;
  if (!mapping) return;
  for (const auto& [extent, file_offset] : image->layout().sections()) {
    mapping->start = base + extent.rva;
    mapping->end = mapping->start + extent.size;
    mapping->offset = file_offset;
    mapping->executable = address >= mapping->start && address < mapping->end;
    add(*mapping);
  }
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

std::optional<PeImage> LoadedFiles::image(const FileMapping& mapping) const {
  if (mapping.bundled) return PeImage::open(bundle_->content(bundle_->files()[*mapping.bundled]));
  std::optional<symbols::InputFile> file = open(mapping);
  return file ? PeImage::open(image_in_file(std::move(*file))) : std::nullopt;
}

std::optional<PeImage> LoadedFiles::image(std::string_view assembly) const {
  const std::optional<FileMapping> mapping = find_assembly(assembly);
  return mapping && !has_namesakes(assembly) ? image(*mapping) : std::nullopt;
}

template <class Content, class Read>
const Content* LoadedFiles::read_once(ByFile<Content>& known, const FileMapping& mapping, Read read) {
  const auto [entry, is_new] = known.try_emplace({mapping.path, mapping.inode});
  if (const std::optional<PeImage> found = is_new ? image(mapping) : std::nullopt) entry->second = read(*found);
  return entry->second.get();
}

const Assembly* LoadedFiles::assembly(const FileMapping& mapping) {
  return read_once(assemblies_, mapping, Assembly::read);
}

const PortablePdb* LoadedFiles::pdb(const FileMapping& mapping) {
  return read_once(pdbs_, mapping, [&](const PeImage& image) {
    std::optional<PortablePdb> pdb = PortablePdb::find(image, mapping.path);
    return pdb ? std::make_unique<PortablePdb>(std::move(*pdb)) : nullptr;
  });
}

const PrecompiledMaps* LoadedFiles::maps(const FileMapping& mapping) {
  return read_once(maps_, mapping, [](const PeImage& image) { return std::make_unique<PrecompiledMaps>(image); });
}

}  // namespace tracelens::jit::dotnet
