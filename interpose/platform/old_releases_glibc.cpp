// Lets a library that was built on a new glibc load on 2.17. The linker sends the library's calls of NAME to the
// __wrap_NAME below: interpose/CMakeLists.txt lists the names.
//
// Before glibc 2.34, dlsym is in libdl and the thread functions are in libpthread. The library does not load those,
// since the mere presence of libpthread changes how a program runs. It uses them if the program has them.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>

#include <cerrno>

#include "interpose/platform/loader.h"
#include "interpose/platform/platform.h"
#include "interpose/platform/system_calls_linux.h"
#include "interpose/platform/unversioned_linux.h"

// Declares libc_NAME, which is null if no loaded library has NAME.
#define TRACELENS_IMPORT(name, ...)                                                                  \
  extern "C" __attribute__((weak, visibility("default"))) auto libc_##name __VA_ARGS__; /* NOLINT */ \
  TRACELENS_UNVERSIONED(libc_##name, name)

TRACELENS_IMPORT(dlsym, (void*, const char*)->void*);
TRACELENS_IMPORT(dlerror, ()->char*);
TRACELENS_IMPORT(pthread_key_create, (pthread_key_t*, void (*)(void*))->int);
TRACELENS_IMPORT(pthread_setspecific, (pthread_key_t, const void*)->int);
TRACELENS_IMPORT(pthread_getcpuclockid, (pthread_t, clockid_t*)->int);
TRACELENS_IMPORT(strtol, (const char*, char**, int)->long);
TRACELENS_IMPORT(strtoul, (const char*, char**, int)->unsigned long);
extern "C" int __real_clock_gettime(clockid_t, timespec*);  // NOLINT

namespace tracelens::platform {
namespace {

struct SymbolSearch {
  const char* name;
  bool is_skipping;  // The modules up to and including this library.
  void* found = nullptr;
};

int search_module(dl_phdr_info* info, size_t /*size*/, void* data) {
  SymbolSearch& search = *static_cast<SymbolSearch*>(data);
  Module module;
  if (!find_module(reinterpret_cast<uintptr_t>(info->dlpi_phdr), module)) return 0;
  if (search.is_skipping) {
    search.is_skipping = !module.contains(reinterpret_cast<uintptr_t>(&search_module));
    return 0;
  }
  search.found = exported_function(module, search.name);
  return search.found != nullptr ? 1 : 0;
}

// A program without libdl has opened no plug-in, so the order of its modules is the loader's order of search.
void* look_up_without_libdl(void* handle, const char* name) {
  SymbolSearch search{name, handle == RTLD_NEXT};
  dl_iterate_phdr(search_module, &search);
  return search.found;
}

// Before 2.31, clock_gettime crashes until libc's constructor has found the vDSO. That also sets the program's name.
bool is_too_early_for_vdso() {
  const bool has_name = program_invocation_name != nullptr && program_invocation_name[0] != '\0';
  return !has_name && leading_number(gnu_get_libc_version() + sizeof "2." - 1) < 31;
}

}  // namespace
}  // namespace tracelens::platform

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void* __wrap_dlsym(void* handle, const char* name) {
  return libc_dlsym != nullptr ? libc_dlsym(handle, name) : tracelens::platform::look_up_without_libdl(handle, name);
}

char* __wrap_dlerror() { return libc_dlerror != nullptr ? libc_dlerror() : nullptr; }

int __wrap_pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) {
  return libc_pthread_key_create != nullptr ? libc_pthread_key_create(key, destructor) : ENOSYS;
}

int __wrap_pthread_setspecific(pthread_key_t key, const void* value) {
  return libc_pthread_setspecific != nullptr ? libc_pthread_setspecific(key, value) : ENOSYS;
}

int __wrap_pthread_getcpuclockid(pthread_t thread, clockid_t* clock) {
  return libc_pthread_getcpuclockid != nullptr ? libc_pthread_getcpuclockid(thread, clock) : ENOSYS;
}

int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  if (!tracelens::platform::is_too_early_for_vdso()) return __real_clock_gettime(clock, time);
  return static_cast<int>(tracelens::protocol::system_call(SYS_clock_gettime, clock, time));
}

// From 2.38, the headers rename these two to variants that also read "0b101".
long __wrap___isoc23_strtol(const char* text, char** end, int base) { return libc_strtol(text, end, base); }
unsigned long __wrap___isoc23_strtoul(const char* text, char** end, int base) { return libc_strtoul(text, end, base); }

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
