#include "interpose/hooks/needless_hooks.h"

#include <cstring>

#include "interpose/hooks/real.h"
#include "interpose/hooks/sanitizer_interface.h"
#include "interpose/link/state.h"
#include "interpose/platform/unversioned_linux.h"

// musl has no symbol versions.
__attribute__((weak, visibility("default"))) void* find_version(void*, const char*, const char*) asm("dlvsym");
TRACELENS_UNVERSIONED(dlvsym, dlvsym);

namespace tracelens {
namespace {

// What the loader would bind an old program's reference to, although dlsym does not find it.
void* compatible_definition(const char* name) {
  if (find_version != nullptr) {
    void* const next_module = reinterpret_cast<void*>(-1);  // RTLD_NEXT
    for (const char* version : {"GLIBC_2.2.5", "GLIBC_2.4", "GLIBC_2.17"}) {
      if (void* found = find_version(next_module, name, version)) return found;
    }
    return nullptr;
  }
  // musl's loader takes open64 to mean open.
  char twin[32]{};
  const char* digits = strstr(name, "64");
  if (digits == nullptr || digits[2] != '\0') return nullptr;
  memcpy(twin, name, digits - name);
  return platform::next_definition(twin);
}

// An old glibc's libpthread maps the stacks of threads through the same symbols as the program. They would count as the
// program's own mappings, in which the leak scan does not look for the dead stacks of ended threads.
void hide_thread_stacks() {
  platform::Module threads;
  const auto create = reinterpret_cast<uintptr_t>(real_functions[protocol::index(Function::pthread_create)]);
  if (inherited.libc.contains(create) || !platform::find_module(create, threads)) return;
  if (strstr(threads.path, "/libpthread") == nullptr) return;
  for (const Function function : {Function::mmap, Function::munmap, Function::mprotect}) {
    platform::rebind_import(threads, protocol::info(function).name, real_functions[protocol::index(function)]);
  }
}

}  // namespace

void withdraw_needless_hooks() {
#define TRACELENS_ROW(name, ...) Function::name,
  constexpr Function kWatched[] = {TRACELENS_PLAIN_CALLS(TRACELENS_ROW) Function::_Fork, Function::execveat,
                                   Function::pthread_setname_np};
#undef TRACELENS_ROW
  platform::Redirection withdrawn[std::size(kWatched)];
  size_t count = 0;
  for (const Function function : kWatched) {
    void*& real_function = real_functions[protocol::index(function)];
    // The stand-in for a missing function is our own.
    if (!inherited.tracer.contains(reinterpret_cast<uintptr_t>(real_function))) continue;
    const char* name = protocol::info(function).name;
    void* compatible = compatible_definition(name);
    if (compatible != nullptr) real_function = compatible;
    if (compatible != nullptr && find_version != nullptr) continue;
    // Loaders pass over a symbol whose value is 0.
    const void* hook =
        platform::redirect_definition(inherited.tracer, name, reinterpret_cast<void*>(inherited.tracer.bias));
    if (compatible == nullptr && hook != nullptr) withdrawn[count++] = {hook, nullptr, name};
  }
  // Without us, a module that cannot do without one of these would not have loaded.
  if (count > 0) platform::redirect_weak_references({withdrawn, count});
  hide_thread_stacks();
  offer_sanitizer_interface();
}

}  // namespace tracelens
