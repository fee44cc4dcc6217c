#pragma once

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "interpose/protocol/system_call_linux.h"

namespace tracelens::protocol {

inline constexpr char kPreloadVariable[] = "LD_PRELOAD";
inline constexpr char kPreloadSeparators[] = ": ";
inline constexpr char kSearchVariable[] = "LD_LIBRARY_PATH";

// libtrace.so is for the command's own libc. A library for the other one lies beside it, under a longer name.
inline constexpr char kMainLibrary[] = "libtrace.so";
#if defined(__GLIBC__) && !defined(TRACELENS_FOR_MUSL)
inline constexpr bool kIsMusl = false;
#else
inline constexpr bool kIsMusl = true;
#endif
inline constexpr const char* kLibraryOfOwnLibc = kIsMusl ? "libtrace-musl.so" : "libtrace-glibc.so";
inline constexpr const char* kLibraryOfOtherLibc = kIsMusl ? "libtrace-glibc.so" : "libtrace-musl.so";

#if defined(__x86_64__)
inline constexpr int kOwnMachine = EM_X86_64;
#else
inline constexpr int kOwnMachine = EM_AARCH64;
#endif

inline ProgramKind kind_of_loader(const char* path) {
  return (strstr(path, "ld-musl") != nullptr) == kIsMusl ? ProgramKind::alike : ProgramKind::other_libc;
}

inline ProgramKind kind_of_elf(int file, const Elf64_Ehdr& header, const char* path) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return ProgramKind::is_32_bit;
  if (header.e_machine != kOwnMachine) return ProgramKind::other_cpu;
  for (unsigned number = 0; number < header.e_phnum; ++number) {
    Elf64_Phdr segment{};
    if (system_call(SYS_pread64, file, &segment, sizeof segment, header.e_phoff + number * sizeof segment) <= 0) {
      return ProgramKind::unknown;
    }
    if (segment.p_type != PT_INTERP) continue;
    char loader[256] = {};
    system_call(SYS_pread64, file, loader, sizeof loader - 1, segment.p_offset);
    return kind_of_loader(loader);
  }
  const bool is_loader = strstr(path, "/ld-musl") != nullptr || strstr(path, "/ld-linux") != nullptr;
  return is_loader ? kind_of_loader(path) : ProgramKind::statically_linked;
}

// A server may have too many descriptors to look at all.
inline constinit std::atomic<int> searched_descriptors = 256;

// A descriptor through which the process can read this file, or -1.
inline int find_descriptor(const struct stat& wanted) {
  for (int number = 0; number < searched_descriptors; ++number) {
    struct stat status {};
    char byte = 0;
    if (system_call(SYS_fstat, number, &status) == 0 && status.st_ino == wanted.st_ino &&
        status.st_dev == wanted.st_dev && system_call(SYS_pread64, number, &byte, 1, 0L) == 1) {
      return number;
    }
  }
  return -1;
}

// Closing any descriptor of a file drops the process's locks on it. So does an exec, unless the flag is cleared.
inline void close_unless_locked(int file) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  if (system_call(SYS_fcntl, file, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK ||
      lock.l_pid != system_call(SYS_getpid)) {
    system_call(SYS_close, file);
    return;
  }
  system_call(SYS_fcntl, file, F_SETFD, 0);
  if (file >= searched_descriptors) searched_descriptors = file + 1;
}

// By system calls, which no hook sees and no cancellation interrupts.
inline ProgramKind kind_of_program(int folder, const char* path, int depth = 0) {
  struct stat status {};
  if (system_call(SYS_newfstatat, folder, path, &status, 0) != 0 || !S_ISREG(status.st_mode))
    return ProgramKind::unknown;
  const int borrowed = find_descriptor(status);
  const auto file = borrowed >= 0
                        ? borrowed
                        : static_cast<int>(system_call(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file < 0) return ProgramKind::unknown;
  char text[257] = {};
  system_call(SYS_pread64, file, text, sizeof text - 1, 0L);
  Elf64_Ehdr header;
  memcpy(&header, text, sizeof header);
  const bool is_elf = memcmp(text, ELFMAG, SELFMAG) == 0;
  const ProgramKind kind = is_elf ? kind_of_elf(file, header, path) : ProgramKind::unknown;
  if (file != borrowed) close_unless_locked(file);
  const char* interpreter = script_interpreter(text);
  return interpreter != nullptr && depth < kMaxInterpreters ? kind_of_program(AT_FDCWD, interpreter, depth + 1) : kind;
}

inline bool is_executable_file(const char* path) {
  struct stat status {};
  return system_call(SYS_faccessat, AT_FDCWD, path, X_OK) == 0 &&
         system_call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode);
}

}  // namespace tracelens::protocol
