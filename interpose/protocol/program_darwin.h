#pragma once

#include <fcntl.h>
#include <mach-o/fat.h>
#include <mach-o/loader.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace tracelens::protocol {

inline constexpr char kPreloadVariable[] = "DYLD_INSERT_LIBRARIES";
inline constexpr char kPreloadSeparators[] = ":";
inline constexpr char kSearchVariable[] = "DYLD_LIBRARY_PATH";

// There is one libc.
inline constexpr char kMainLibrary[] = "libtrace.dylib";
inline constexpr const char* kLibraryOfOwnLibc = kMainLibrary;
inline constexpr const char* kLibraryOfOtherLibc = kMainLibrary;

#if defined(__x86_64__)
inline constexpr uint32_t kOwnMachine = CPU_TYPE_X86_64;
#else
inline constexpr uint32_t kOwnMachine = CPU_TYPE_ARM64;
#endif

// dyld ends a program if an inserted library is for another CPU, or is plain arm64 where the program is arm64e.
inline bool is_own_machine(uint32_t type, uint32_t subtype) {
  return type == kOwnMachine && (type != CPU_TYPE_ARM64 || (subtype & ~CPU_SUBTYPE_MASK) != CPU_SUBTYPE_ARM64E);
}

inline ProgramKind kind_of_program(int folder, const char* path, int depth = 0) {
  struct stat status {};
  if (fstatat(folder, path, &status, 0) != 0 || !S_ISREG(status.st_mode)) return ProgramKind::unknown;
  const int file = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return ProgramKind::unknown;
  uint32_t words[129] = {};
  pread(file, words, sizeof words - sizeof *words, 0);
  close(file);
  if (words[0] == MH_MAGIC) return ProgramKind::is_32_bit;
  if (words[0] == MH_MAGIC_64) return is_own_machine(words[1], words[2]) ? ProgramKind::alike : ProgramKind::other_cpu;
  if (words[0] == FAT_CIGAM) {
    for (uint32_t number = 0; number < __builtin_bswap32(words[1]) && number < 16; ++number) {
      const uint32_t* slice = words + 2 + number * sizeof(fat_arch) / sizeof *words;
      if (is_own_machine(__builtin_bswap32(slice[0]), __builtin_bswap32(slice[1]))) return ProgramKind::alike;
    }
    return ProgramKind::other_cpu;
  }
  const char* interpreter = script_interpreter(reinterpret_cast<char*>(words));
  return interpreter != nullptr && depth < kMaxInterpreters ? kind_of_program(AT_FDCWD, interpreter, depth + 1)
                                                            : ProgramKind::unknown;
}

inline bool is_executable_file(const char* path) {
  struct stat status {};
  return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace tracelens::protocol
