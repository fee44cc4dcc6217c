#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "interpose/platform/platform.h"

// glibc's loader keeps the address of argc here. musl has no such thing, but sets `environ` before any code runs.
extern "C" __attribute__((weak, visibility("default"))) void* __libc_stack_end;  // NOLINT

namespace tracelens::platform {
namespace {

constexpr size_t kMaskBytes = 8;

char** first_environment() {
  static char** found = nullptr;
  if (found == nullptr && &__libc_stack_end != nullptr) {
    auto* count = static_cast<uintptr_t*>(__libc_stack_end);
    found = reinterpret_cast<char**>(count + *count + 2);
  }
  if (found == nullptr) found = environ;
  return found;
}

long map_anonymous(void* start, size_t bytes, int flags) {
  return syscall(SYS_mmap, start, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags,
                 -1, 0L);
}

}  // namespace

SignalsBlocked::SignalsBlocked() {
  const uint64_t all = ~uint64_t{0};
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_, kMaskBytes);
}

SignalsBlocked::~SignalsBlocked() { syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, nullptr, kMaskBytes); }

void* next_definition(const char* name) { return dlsym(RTLD_NEXT, name); }

int process_id() { return static_cast<int>(syscall(SYS_getpid)); }
int thread_id() { return static_cast<int>(syscall(SYS_gettid)); }
bool thread_is_alive(int tid) { return syscall(SYS_tkill, tid, 0) == 0 || errno != ESRCH; }
void yield() { syscall(SYS_sched_yield); }

ThreadName thread_name() {
  ThreadName name{};
  syscall(SYS_prctl, PR_GET_NAME, name.text);
  return name;
}

int thread_id_of(uintptr_t pthread) {
  // The kernel's id for a thread's CPU clock is made from its tid.
  clockid_t clock = 0;
  return pthread_getcpuclockid(pthread_t(pthread), &clock) == 0 ? ~(clock >> 3) : -1;
}

char** initial_arguments() {
  char** word = first_environment() - 2;
  for (uintptr_t count = 0; reinterpret_cast<uintptr_t>(*word) != count; ++count) --word;
  return word + 1;
}

char** current_environment() { return environ != nullptr ? environ : first_environment(); }
void replace_environment(char** entries) { environ = entries; }

std::string_view words_after_environment() {
  auto* start = reinterpret_cast<uintptr_t*>(first_environment());
  while (*start != 0) ++start;
  while (*start == 0) ++start;
  const uintptr_t* end = start;
  while (*end != AT_NULL) end += 2;
  return {reinterpret_cast<const char*>(start), (end + 2 - start) * sizeof *start};
}

void* map_private(size_t bytes) {
  const long start = map_anonymous(nullptr, bytes, 0);
  if (start == -1) return nullptr;
  // These are sparse, and one huge page would make 2 MB of them resident.
  syscall(SYS_madvise, start, bytes, MADV_NOHUGEPAGE);
  return reinterpret_cast<void*>(start);
}

void unmap(void* start, size_t bytes) { syscall(SYS_munmap, start, bytes); }
void replace_with_zeros(void* start, size_t bytes) { map_anonymous(start, bytes, MAP_FIXED); }
void zero_in_forked_children(void* start, size_t bytes) { syscall(SYS_madvise, start, bytes, MADV_WIPEONFORK); }
bool is_emulated() {
  constexpr int kNoSuchAdvice = -1;
  static char byte;
  return syscall(SYS_madvise, reinterpret_cast<uintptr_t>(&byte) & ~(page_size() - 1), page_size(), kNoSuchAdvice) == 0;
}

size_t page_size() { return getauxval(AT_PAGESZ); }

bool is_readable(uintptr_t address) {
  // The kernel copies the mask in before it looks at the operation, which is not a valid one.
  address &= ~uintptr_t{7};
  return address != 0 && syscall(SYS_rt_sigprocmask, -1, address, nullptr, kMaskBytes) == -1 && errno == EINVAL;
}

uintptr_t stack_top_above(uintptr_t sp) {
  // libc puts a thread's descriptor just above its stack.
  const auto descriptor = uintptr_t(pthread_self());
  const auto main_top = reinterpret_cast<uintptr_t>(first_environment());
  return sp < descriptor && (descriptor < main_top || sp > main_top) ? descriptor : main_top;
}

bool is_on_signal_stack() {
  stack_t stack{};
  return syscall(SYS_sigaltstack, nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
}

bool can_read_file(const char* path) { return syscall(SYS_faccessat, AT_FDCWD, path, R_OK) == 0; }

void path_of_descriptor(int descriptor, char* path, size_t capacity) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, capacity - 1);
  path[length < 0 ? 0 : length] = '\0';
}

FileIdentity standard_error_identity() {
  struct stat status {};
  if (syscall(SYS_fstat, STDERR_FILENO, &status) != 0) return {};
  return {status.st_dev, status.st_ino};
}

void write_standard_error(std::string_view text) {
  const SignalsBlocked blocked;
  if (syscall(SYS_write, STDERR_FILENO, text.data(), text.size()) >= 0 || (errno != EPIPE && errno != EFBIG)) return;
  const uint64_t raised = uint64_t{1} << ((errno == EPIPE ? SIGPIPE : SIGXFSZ) - 1);
  const timespec at_once{};
  syscall(SYS_rt_sigtimedwait, &raised, nullptr, &at_once, kMaskBytes);
}

}  // namespace tracelens::platform
