#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstring>

#include "collector/os/os.h"

namespace tracelens::os {
namespace {

template <class T>
bool read_at(const Descriptor& file, uint64_t offset, T& value) {
  return pread(file.get(), &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
}

bool has_interpreter(const Descriptor& file, const Elf64_Ehdr& header) {
  Elf64_Phdr segment{};
  for (unsigned number = 0; number < header.e_phnum; ++number) {
    if (read_at(file, header.e_phoff + number * sizeof segment, segment) && segment.p_type == PT_INTERP) return true;
  }
  return false;
}

}  // namespace

std::string why_untraceable(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  Elf64_Ehdr header{};
  const bool is_elf = read_at(file, 0, header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
  if (is_elf && header.e_ident[EI_CLASS] != ELFCLASS64) return "it is a 32-bit program. Trace a 64-bit build";
  if (is_elf && !has_interpreter(file, header)) {
    return "it is statically linked, so no library can be preloaded into it. Link it dynamically";
  }
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 &&
      ((status.st_mode & (S_ISUID | S_ISGID)) != 0 || getxattr(path.c_str(), "security.capability", nullptr, 0) > 0)) {
    return "it is setuid or setgid or has capabilities, so the loader ignores LD_PRELOAD. Trace a plain copy of it";
  }
  return "";
}

}  // namespace tracelens::os
