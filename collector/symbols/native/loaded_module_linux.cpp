#include "collector/symbols/native/loaded_module.h"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <sstream>

#include "collector/symbols/native/debug_files.h"
#include "collector/symbols/native/dynamic_sections.h"
#include "collector/symbols/native/process_root.h"

namespace tracelens::symbols {
namespace {

std::optional<ElfFile> elf_of(const Descriptor& opened) {
  return ElfFile::open_module(InputFile::adopt(fcntl(opened.get(), F_DUPFD_CLOEXEC, 0)));
}

// Where no build id is known, the headers must do, which have the size of every segment, and the notes after them.
bool is_loaded(const Descriptor& opened, const ModuleFile& file, const ModulePlace& place) {
  const std::optional<ElfFile> elf = elf_of(opened);
  if (!elf) return false;
  if (!file.build_id.empty()) return elf->build_id() == file.build_id;
  uint64_t compared = sizeof(Elf64_Ehdr) + elf->header().e_phnum * sizeof(Elf64_Phdr);
  if (const Elf64_Shdr* note = elf->section(".note.gnu.build-id"); note != nullptr && note->sh_offset < 4096) {
    compared = std::max(compared, note->sh_offset + note->sh_size);
  }
  const std::string in_file = elf->file().read(0, compared);
  std::string in_memory(in_file.size(), '\0');
  const bool is_read = pread(place.memory, in_memory.data(), in_memory.size(), static_cast<off_t>(place.start)) ==
                       static_cast<ssize_t>(in_memory.size());
  return !is_read || !in_memory.starts_with(ELFMAG) || in_memory == in_file;
}

// A line of /proc/PID/maps.
struct MappedFile {
  uint64_t end = 0;
  uint64_t inode = 0;
  std::string name;
};

MappedFile file_mapped_at(const ModulePlace& place) {
  const Descriptor maps(openat(place.process_folder, "maps", O_RDONLY | O_CLOEXEC));
  std::string text = "\n";
  char buffer[16384];
  for (ssize_t got = 0; (got = read(maps.get(), buffer, sizeof buffer)) > 0;) text.append(buffer, got);
  const std::string start = fmt::format("\n{:08x}-", place.start);
  const size_t found = text.find(start);
  if (found == std::string::npos) return {};
  const size_t fields = found + start.size();
  std::istringstream line(text.substr(fields, text.find('\n', fields) - fields));
  MappedFile mapped;
  std::string skipped;
  line >> std::hex >> mapped.end >> skipped >> skipped >> skipped >> std::dec >> mapped.inode >> std::ws;
  std::getline(line, mapped.name);
  constexpr std::string_view kDeleted = " (deleted)";
  if (mapped.name.ends_with(kDeleted)) mapped.name.resize(mapped.name.size() - kDeleted.size());
  return mapped;
}

// Only a privileged user may follow the links in map_files. But the process may have the file open still.
Descriptor open_mapped_file(const MappedFile& mapped, const ModulePlace& place) {
  const auto open_at = [&](const std::string& name) {
    struct stat status {};
    const bool is_it = fstatat(place.process_folder, name.c_str(), &status, 0) == 0 && S_ISREG(status.st_mode) &&
                       (status.st_ino == mapped.inode || name.starts_with("map_files"));
    return Descriptor(is_it ? openat(place.process_folder, name.c_str(), O_RDONLY | O_CLOEXEC) : -1);
  };
  if (Descriptor file = open_at(fmt::format("map_files/{:x}-{:x}", place.start, mapped.end))) return file;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(
      fdopendir(openat(place.process_folder, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC)), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (Descriptor file = open_at(fmt::format("fd/{}", entry->d_name))) return file;
  }
  return Descriptor();
}

}  // namespace

void find_loaded_file(ModuleFile& file, Descriptor& opened, const ModulePlace& place) {
  // Such a path means another file to us than to the process.
  const bool is_by_descriptor = file.path.starts_with("/proc/") || file.path.starts_with("/dev/fd/");
  if (!is_by_descriptor && is_loaded(opened, file, place)) return;
  opened = Descriptor();
  // The vDSO has no path.
  if (const MappedFile mapped = file.path.starts_with('/') ? file_mapped_at(place) : MappedFile{}; mapped.inode != 0) {
    if (is_by_descriptor) file.path = mapped.name;
    opened = open_mapped_file(mapped, place);
    if (!opened && is_by_descriptor) {
      opened =
          Descriptor(openat(place.process_folder, ("root" + file.path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    }
  }
  if (is_loaded(opened, file, place)) return;
  opened = Descriptor();
  file.copy = copy_loaded_module(place.memory, place.start);
}

std::optional<ElfFile> open_loaded_file(const ModuleFile& file, const Descriptor& opened) {
  return opened ? elf_of(opened) : ElfFile::open_module(InputFile::of_bytes(file.copy));
}

void search_in_root(ModuleFile& file, const Descriptor& opened, const ModulePlace& place) {
  file.search.root = ProcessRoot::of(place.process_folder);
  if (!file.search.root) return;
  if (const std::optional<ElfFile> module = open_loaded_file(file, opened))
    DebugFinder(file.path, file.search).keep_files(*module);
}

}  // namespace tracelens::symbols
