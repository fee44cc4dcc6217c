#include "cli/inject/library_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <filesystem>

#include "collector/inspect/proc_files.h"
#include "interpose/protocol/attach.h"
#include "interpose/protocol/program.h"

namespace tracelens::inject {
namespace {

uint64_t find_entry(const symbols::ElfFile& file) {
  const std::string names = file.content(file.section(".dynstr"));
  for (const Elf64_Sym& symbol : symbols::records<Elf64_Sym>(file.content(file.section(".dynsym")))) {
    if (std::string_view(symbols::string_at(names, symbol.st_name)) == protocol::kAttachEntry) return symbol.st_value;
  }
  return 0;
}

// Without the symbols and the debug information, which are most of the file.
std::string loaded_part(const symbols::ElfFile& file) {
  Elf64_Ehdr header = file.header();
  uint64_t end = sizeof header;
  for (const Elf64_Phdr& segment :
       symbols::records<Elf64_Phdr>(file.file().read(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)))) {
    end = std::max(end, segment.p_offset + segment.p_filesz);
  }
  header.e_shoff = 0;
  header.e_shnum = 0;
  header.e_shstrndx = 0;
  std::string content = file.file().read(0, end);
  return content.replace(0, sizeof header, reinterpret_cast<const char*>(&header), sizeof header);
}

bool write_whole(const Descriptor& file, const std::string& content) {
  return write(file.get(), content.data(), content.size()) == std::ssize(content);
}

// Step by step and through no link, which the process could have pointed at a folder of the host's.
Descriptor open_folder_in_root(const Target& target, const std::filesystem::path& path) {
  Descriptor folder(openat(target.view.folder.get(), "root", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const auto& step : path.relative_path()) {
    folder = Descriptor(openat(folder.get(), step.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  }
  return folder;
}

}  // namespace

LibraryFile::LibraryFile(const Target& target) : target_(target) {
  const auto folder = std::filesystem::path(platform::own_executable()).parent_path();
  auto path = (folder / TRACELENS_LIBRARY_FROM_COMMAND).lexically_normal();
  if (target.is_musl != protocol::kIsMusl) path.replace_filename(protocol::kLibraryOfOtherLibc);
  path_ = path;
  if (const auto file = symbols::ElfFile::open(symbols::InputFile::open(path_))) {
    entry_offset_ = find_entry(*file);
    content_ = loaded_part(*file);
  }
  if (entry_offset_ != 0) return;
  throw refusal(target.pid, fmt::format("it uses {}, and {} is missing or of another release. Install that library",
                                        target.is_musl ? "musl" : "glibc", path_));
}

bool LibraryFile::is_visible() const {
  struct stat ours {};
  struct stat theirs {};
  if (stat(path_.c_str(), &ours) != 0 ||
      fstatat(target_.view.folder.get(), ("root" + path_).c_str(), &theirs, 0) != 0) {
    return false;
  }
  if (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino) return false;
  if (inspect::number_of(target_.view.read("status"), "Uid") == geteuid()) return true;
  for (std::filesystem::path folder = path_; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (stat(folder.c_str(), &theirs) != 0 || (theirs.st_mode & S_IXOTH) == 0) return false;
  }
  return (ours.st_mode & S_IROTH) != 0;
}

std::string LibraryFile::offer(const std::string& unique_name) {
  if (is_visible()) return path_;
  copy_name_ = fmt::format("libtrace-{}.so", unique_name);
  // A container with a read-only root usually still has the last two, and may run code from /dev.
  for (const char* path : {"/tmp", "/dev/shm", "/dev"}) {
    Descriptor folder = open_folder_in_root(target_, path);
    struct statvfs mount {};
    if (fstatvfs(folder.get(), &mount) != 0 || (mount.f_flag & ST_NOEXEC) != 0) continue;
    constexpr mode_t kReadableByAll = 0444;
    const Descriptor copy(openat(folder.get(), copy_name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0));
    if (!copy) continue;
    if (write_whole(copy, content_) && fchmod(copy.get(), kReadableByAll) == 0) {
      copy_folder_ = std::move(folder);
      return fmt::format("{}/{}", path, copy_name_);
    }
    unlinkat(folder.get(), copy_name_.c_str(), 0);
  }
  return "";
}

void LibraryFile::remove_copy() const {
  if (has_copy()) unlinkat(copy_folder_.get(), copy_name_.c_str(), 0);
}

std::string LibraryFile::fill(int descriptor) const {
  // Another thread of the process may have closed that descriptor, and opened a file of its own.
  const Descriptor found(
      openat(target_.view.folder.get(), fmt::format("fd/{}", descriptor).c_str(), O_PATH | O_CLOEXEC));
  const std::string own_path = fmt::format("/proc/self/fd/{}", found.get());
  std::error_code ignored;
  if (std::filesystem::read_symlink(own_path, ignored) != fmt::format("/memfd:{} (deleted)", kMemoryFileName))
    return "";
  if (!write_whole(Descriptor(open(own_path.c_str(), O_WRONLY | O_CLOEXEC)), content_)) return "";
  // The loader knows a library by its path, so this is spelled as no program would spell that of a file of its own.
  return fmt::format("/proc/self/fd/../fd/{}", descriptor);
}

}  // namespace tracelens::inject
