#include <sys/stat.h>
#include <sys/xattr.h>

#include <filesystem>

#include "collector/platform/platform.h"
#include "interpose/protocol/program.h"

namespace tracelens::platform {
namespace {

bool has_library_of_other_libc() {
  auto library = std::filesystem::path(own_executable()).parent_path() / TRACELENS_LIBRARY_FROM_COMMAND;
  return access(library.replace_filename(protocol::kLibraryOfOtherLibc).c_str(), F_OK) == 0;
}

}  // namespace

std::string why_untraceable(const std::string& path) {
  using Kind = protocol::ProgramKind;
  const Kind kind = protocol::kind_of_program(AT_FDCWD, path.c_str());
  if (kind == Kind::is_32_bit) return "it is a 32-bit program. Trace a 64-bit build";
  if (kind == Kind::other_cpu) return "it is a program for another CPU. Trace it with a tracelens built for that CPU";
  if (kind == Kind::statically_linked) {
    if (path.find("/valgrind/") != std::string::npos && path.ends_with("-linux")) {
      return "it is valgrind, which must own the heap. Trace the program without it";
    }
    return "it is statically linked, so no library can be preloaded into it. Link it dynamically";
  }
  if (kind == Kind::other_libc && !has_library_of_other_libc()) {
    return std::string("it uses ") + (protocol::kIsMusl ? "glibc" : "musl") +
           ", and libtrace.so is for another libc. Put " + protocol::kLibraryOfOtherLibc + " beside it";
  }
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 &&
      ((status.st_mode & (S_ISUID | S_ISGID)) != 0 || getxattr(path.c_str(), "security.capability", nullptr, 0) > 0)) {
    return "it is setuid or setgid or has capabilities, so the loader ignores LD_PRELOAD. Trace a plain copy of it";
  }
  return "";
}

}  // namespace tracelens::platform
