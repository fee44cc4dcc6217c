// The one table of interposed functions. Hooks, exports, option parsing and event decoding follow from it.
//
// A row is X(name, group, arguments, result). call_kinds.h explains the last two.
#pragma once

#include <cstddef>
#include <cstdint>

// clang-format off

// These come first, since a compact allocation record has five bits for its function.
#define TRACELENS_HEAP_FUNCTIONS(X) \
  X(malloc,             heap, "u",   pointer) \
  X(calloc,             heap, "uu",  pointer) \
  X(realloc,            heap, "pu",  pointer) \
  X(reallocarray,       heap, "puu", pointer) \
  X(posix_memalign,     heap, "uu",  pointer) \
  X(aligned_alloc,      heap, "uu",  pointer) \
  X(memalign,           heap, "uu",  pointer) \
  X(valloc,             heap, "u",   pointer) \
  X(pvalloc,            heap, "u",   pointer) \
  X(free,               heap, "p",   none) \
  X(free_sized,         heap, "p",   none) \
  X(free_aligned_sized, heap, "p",   none)

// An allocator's own entry points. They are hooked only where it defines them, so they are not exported.
#define TRACELENS_ALLOCATOR_FUNCTIONS(X) \
  X(operator_new,    heap, "u",  pointer) \
  X(operator_delete, heap, "p",  none) \
  X(mallocx,         heap, "u",  pointer) \
  X(rallocx,         heap, "pu", pointer) \
  X(xallocx,         heap, "pu", pointer) \
  X(PyObject_Malloc,  heap, "u",  pointer) \
  X(PyObject_Realloc, heap, "pu", pointer) \
  X(PyObject_Free,    heap, "p",  none) \
  X(dallocx,         heap, "p",  none) \
  X(tracelens_pool_allocate, heap, "pu", pointer) \
  X(tracelens_pool_free,     heap, "pp", none) \
  X(tracelens_pool_release,  heap, "p",  none)

// Calls with a hook of their own, because the tracer must act on them even when their group is off.
#define TRACELENS_SPECIAL_CALLS(X) \
  X(fork,                process,  "",     integer) \
  X(_Fork,               process,  "",     integer) \
  X(clone,               process,  "ppx",  integer) \
  X(execl,               process,  "s",    integer) \
  X(execle,              process,  "s",    integer) \
  X(execlp,              process,  "s",    integer) \
  X(execv,               process,  "s",    integer) \
  X(execve,              process,  "s",    integer) \
  X(execveat,            process,  "s",    integer) \
  X(execvp,              process,  "s",    integer) \
  X(execvpe,             process,  "s",    integer) \
  X(fexecve,             process,  "s",    integer) \
  X(posix_spawn,         process,  "s",    error_number) \
  X(posix_spawnp,        process,  "s",    error_number) \
  X(system,              process,  "s",    integer) \
  X(popen,               process,  "ss",   stream) \
  X(wait,                process,  "p",    integer) \
  X(waitpid,             process,  "dpx",  integer) \
  X(wait3,               process,  "px",   integer) \
  X(wait4,               process,  "dpx",  integer) \
  X(daemon,              internal, "",     none) \
  X(pthread_setname_np,  internal, "",     none) \
  X(_exit,               internal, "",     none) \
  X(_Exit,               internal, "",     none) \
  X(quick_exit,          internal, "",     none) \
  X(on_exit,             internal, "",     none) \
  X(__cxa_atexit,        internal, "",     none) \
  X(__cxa_at_quick_exit, internal, "",     none) \
  X(prctl,               internal, "",     none) \
  X(syscall,             internal, "",     none) \
  X(mlockall,            internal, "",     none) \
  X(mount,               internal, "",     none) \
  X(umount,              internal, "",     none) \
  X(umount2,             internal, "",     none) \
  X(sigaltstack,         internal, "",     none) \
  X(makecontext,         internal, "",     none) \
  X(sigaction,           internal, "",     none) \
  X(signal,              internal, "",     none) \
  X(__sysv_signal,       internal, "",     none)

#define TRACELENS_MAPPING_CALLS(X) \
  X(mmap,     mapping, "puxxdl", address) \
  X(mmap64,   mapping, "puxxdl", address) \
  X(munmap,   mapping, "pu",     integer) \
  X(mremap,   mapping, "puuxp",  address) \
  X(mprotect, mapping, "pux",    integer) \
  X(brk,      mapping, "p",      integer) \
  X(sbrk,     mapping, "l",      address)

// Calls that only tell the leak scan something.
#define TRACELENS_SANITIZER_CALLS(X) \
  X(__lsan_ignore_object,          internal, "", none) \
  X(__lsan_disable,                internal, "", none) \
  X(__lsan_enable,                 internal, "", none) \
  X(__lsan_register_root_region,   internal, "", none) \
  X(__lsan_unregister_root_region, internal, "", none)
#define TRACELENS_ADVISING_CALLS(X) \
  TRACELENS_SANITIZER_CALLS(X) \
  X(malloc_usable_size, internal, "", none)

// clang-format on

#include "interpose/protocol/plain_calls.h"

#define TRACELENS_FUNCTIONS(X)     \
  TRACELENS_HEAP_FUNCTIONS(X)      \
  TRACELENS_ALLOCATOR_FUNCTIONS(X) \
  TRACELENS_SPECIAL_CALLS(X)       \
  TRACELENS_MAPPING_CALLS(X)       \
  TRACELENS_ADVISING_CALLS(X)      \
  TRACELENS_PLAIN_CALLS(X)

namespace tracelens::protocol {

// The groups from `identity` on are the ones that --calls selects.
enum class Group : uint8_t { heap, mapping, internal, identity, process, file, network, loader };

enum class Function : uint8_t {
#define TRACELENS_ROW(name, ...) name,
  TRACELENS_FUNCTIONS(TRACELENS_ROW)
#undef TRACELENS_ROW
};

struct FunctionInfo {
  const char* name;
  Group group;
  const char* arguments;
  Result result;
};

inline constexpr FunctionInfo kFunctions[] = {
#define TRACELENS_ROW(name, group, arguments, result) {#name, Group::group, arguments, Result::result},
    TRACELENS_FUNCTIONS(TRACELENS_ROW)
#undef TRACELENS_ROW
};
inline constexpr size_t kFunctionCount = sizeof kFunctions / sizeof *kFunctions;
inline constexpr size_t kMaxArguments = 6;
static_assert(kFunctionCount <= 256);

constexpr size_t index(Function function) { return static_cast<size_t>(function); }
constexpr const FunctionInfo& info(Function function) { return kFunctions[index(function)]; }

// The name that users see.
constexpr const char* display_name(Function function) {
  if (function == Function::operator_new) return "operator new";
  return function == Function::operator_delete ? "operator delete" : info(function).name;
}

}  // namespace tracelens::protocol
