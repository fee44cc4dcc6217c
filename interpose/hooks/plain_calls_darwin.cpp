// The hooks that only watch. Each takes its original's own arguments, since some names here have a suffix in the
// symbol table, and a variadic argument is on the stack on Apple's arm64.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "interpose/hooks/call_effects.h"
#include "interpose/hooks/interpose_darwin.h"
#include "interpose/hooks/needless_hooks.h"

namespace tracelens {
namespace {

template <Function kFunction, auto kOriginal, class... Arguments>
[[gnu::always_inline]] inline auto watch(Arguments... arguments) {
  if (is_too_early() || !is_traced(kFunction)) return kOriginal(arguments...);
  Call call(kFunction, arguments...);
  if constexpr (Call::must_look_ahead(kFunction)) call.look_ahead();
  return call.returned(kOriginal(arguments...));
}

template <Function kFunction, auto kOriginal, class Signature = decltype(kOriginal)>
struct Plain;

template <Function kFunction, auto kOriginal, class Result, class... Arguments>
struct Plain<kFunction, kOriginal, Result (*)(Arguments...)> {
  static Result hook(Arguments... arguments) { return watch<kFunction, kOriginal>(arguments...); }
};

// open and fcntl. Reading an argument that was not passed yields a word that the original ignores.
template <Function kFunction, auto kOriginal, class First>
struct Plain<kFunction, kOriginal, int (*)(First, int, ...)> {
  static int hook(First first, int second, ...) {
    va_list more;
    va_start(more, second);
    const auto third = va_arg(more, protocol::Word);
    va_end(more);
    return watch<kFunction, kOriginal>(first, second, third);
  }
};

template <Function kFunction, auto kOriginal>
struct Plain<kFunction, kOriginal, int (*)(int, const char*, int, ...)> {
  static int hook(int folder, const char* path, int flags, ...) {
    va_list more;
    va_start(more, flags);
    const int mode = va_arg(more, int);
    va_end(more);
    return watch<kFunction, kOriginal>(folder, path, flags, mode);
  }
};

#define TRACELENS_ROW(name, ...) TRACELENS_INTERPOSE(name, (&Plain<Function::name, &::name>::hook))
TRACELENS_POSIX_CALLS(TRACELENS_ROW)
TRACELENS_ROW(mmap)
TRACELENS_ROW(munmap)
TRACELENS_ROW(mprotect)
#undef TRACELENS_ROW

}  // namespace

// No hook is exported.
void withdraw_needless_hooks() {}

protocol::FileId file_of_descriptor(int descriptor) {
  struct stat status {};
  fstat(descriptor, &status);
  return {uint64_t(status.st_dev), status.st_ino};
}

// There is no sendmmsg or recvmmsg.
uint64_t bytes_in_messages(protocol::Word /*list*/, protocol::Word /*count*/) { return 0; }

}  // namespace tracelens
