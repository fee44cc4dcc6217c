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
#include <cstdlib>
#include <cstring>

#include "interpose/platform/descriptor_linux.h"
#include "interpose/platform/platform.h"
#include "interpose/platform/seccomp_linux.h"
#include "interpose/platform/system_calls_linux.h"
#include "interpose/protocol/sleep.h"

// glibc's loader keeps the address of argc here. musl has no such thing, but sets `environ` before any code runs.
extern "C" __attribute__((weak, visibility("default"))) void* __libc_stack_end;  // NOLINT

namespace tracelens::platform {
namespace {

bool avoids_invalid_calls = false;
constinit std::atomic<bool> are_new_mappings_locked = false;

char** first_environment() {
  static char** found = nullptr;
  if (found == nullptr && &__libc_stack_end != nullptr) {
    auto* count = static_cast<uintptr_t*>(__libc_stack_end);
    found = reinterpret_cast<char**>(count + *count + 2);
  }
  // In a program that has been running, `environ` may be anywhere. This is as near the top of the stack.
  if (found == nullptr && find_next_definition != nullptr)
    found = reinterpret_cast<char**>(getauxval(AT_PLATFORM) & -8);
  if (found == nullptr) found = environ;
  return found;
}

long map_anonymous(void* start, size_t bytes, int flags) {
  return system_call(SYS_mmap, start, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0L);
}

// A mapping that grows stays unlocked, and only its first page counts against the limit, for a moment.
long map_unlocked(size_t bytes) {
  const long page = map_anonymous(nullptr, page_size(), 0);
  if (page == -1) return -1;
  system_call(SYS_munlock, page, page_size());
  const long start = system_call(SYS_mremap, page, page_size(), bytes, MREMAP_MAYMOVE);
  if (start == -1) system_call(SYS_munmap, page, page_size());
  return start;
}

// The kernel keeps the addresses below the main thread's stack free, so from a frame there up to the top all is mapped.
bool is_on_main_stack(uintptr_t address) {
  constexpr uintptr_t kKeptFree = uintptr_t{64} << 20;
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const auto top = reinterpret_cast<uintptr_t>(first_environment());
  return top - here < kKeptFree && address >= here && address <= top;
}

}  // namespace

SignalsBlocked::SignalsBlocked() : ticket_(CheckedCalls::begin()) {
  const uint64_t all = ~uint64_t{0};
  // Both calls are checked now, so that a filter which another thread installs cannot leave the signals blocked.
  has_blocked_ =
      may_call(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, nullptr, kMaskBytes) &&
      call_if_allowed(protocol::describe_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_, kMaskBytes)) == 0;
}

SignalsBlocked::~SignalsBlocked() {
  if (has_blocked_) {
    protocol::enter_kernel(protocol::describe_call(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, nullptr, kMaskBytes));
  }
  CheckedCalls::end(ticket_);
}

void* next_definition(const char* name) {
  return find_next_definition != nullptr ? find_next_definition(name) : dlsym(RTLD_NEXT, name);
}

int process_id() { return static_cast<int>(system_call(SYS_getpid)); }
int thread_id() { return static_cast<int>(system_call(SYS_gettid)); }
bool thread_is_alive(int tid) { return system_call(SYS_tkill, tid, 0) == 0 || errno != ESRCH; }

bool is_parent_in_other_namespace() { return system_call(SYS_getppid) == 0; }

bool may_vfork() {
#ifdef SYS_vfork
  if (may_call(SYS_vfork)) return true;
#endif
  return may_call(SYS_clone, CLONE_VM | CLONE_VFORK | SIGCHLD);
}

uintptr_t thread_descriptor() {
  // Before glibc 2.27 it is 0 in a program that has no libpthread.
  const auto self = uintptr_t(pthread_self());
  return self != 0 ? self : reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
}

bool has_thread_storage() {
  uintptr_t pointer = 0;
#if defined(__x86_64__)
  // Every libc's block starts with its own address.
  const long error = protocol::make_system_call(protocol::describe_call(SYS_arch_prctl, kGetThreadPointer, &pointer));
  if (error != 0) asm("movq %%fs:0, %0" : "=r"(pointer));
  return pointer != 0 && *reinterpret_cast<const uintptr_t*>(pointer) == pointer;
#else
  // The table of modules' storage is just above it under glibc, and just below it under musl.
  asm("mrs %0, tpidr_el0" : "=r"(pointer));
  const auto* words = reinterpret_cast<const uintptr_t*>(pointer);
  return pointer != 0 && (words[0] != 0 || words[-1] != 0);
#endif
}

void exit_process(int status) {
  // What libc's _exit does, so a filter's answer is the same too.
  protocol::enter_kernel(protocol::describe_call(SYS_exit_group, status));
  for (;;) protocol::enter_kernel(protocol::describe_call(SYS_exit, status));
}

void yield() { system_call(SYS_sched_yield); }

ThreadName thread_name() {
  ThreadName name{};
  system_call(SYS_prctl, PR_GET_NAME, name.text);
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
  const long start = are_new_mappings_locked ? map_unlocked(bytes) : map_anonymous(nullptr, bytes, 0);
  if (start == -1) return nullptr;
  // These are sparse, and one huge page would make 2 MB of them resident.
  system_call(SYS_madvise, start, bytes, MADV_NOHUGEPAGE);
  return reinterpret_cast<void*>(start);
}

void unmap(void* start, size_t bytes) { system_call(SYS_munmap, start, bytes); }
void replace_with_zeros(void* start, size_t bytes) { map_anonymous(start, bytes, MAP_FIXED); }

size_t page_size() { return getauxval(AT_PAGESZ); }

bool find_resident_pages(uintptr_t page_start, size_t bytes, unsigned char* flags) {
  return system_call(SYS_mincore, page_start, bytes, flags) == 0;
}

void keep_new_mappings_unlocked() { are_new_mappings_locked = true; }

void avoid_invalid_calls() { avoids_invalid_calls = true; }

bool is_readable(uintptr_t address) {
  address &= ~uintptr_t{7};
  if (address == 0) return false;
  // The kernel copies the mask in before it looks at the operation, which is not a valid one.
  long error =
      avoids_invalid_calls
          ? protocol::kRefusedCall
          : -protocol::make_system_call(protocol::describe_call(SYS_rt_sigprocmask, -1, address, nullptr, kMaskBytes));
  if (error != protocol::kRefusedCall) return error == EINVAL;
  // Likewise the timeout of a wait that ends at once, as the word does not have the expected value.
  static const uint32_t kZero = 0;
  constexpr int kPrivateWait = 128;
  const uintptr_t timeout = address & ~(sizeof(timespec) - 1);
  error = -protocol::make_system_call(protocol::describe_call(SYS_futex, &kZero, kPrivateWait, 1, timeout));
  if (error != protocol::kRefusedCall) return error != EFAULT;
  if (is_on_main_stack(address)) return true;
  note_refused_probe();
  return false;
}

uintptr_t stack_top_above(uintptr_t sp) {
  // libc puts a thread's descriptor just above its stack.
  const uintptr_t descriptor = thread_descriptor();
  const auto main_top = reinterpret_cast<uintptr_t>(first_environment());
  return sp < descriptor && (descriptor < main_top || sp > main_top) ? descriptor : main_top;
}

bool is_on_signal_stack() {
  stack_t stack{};
  return system_call(SYS_sigaltstack, nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
}

bool can_read_file(const char* path) {
  // The first leaves out the capabilities that an exec drops. Only the second heeds Landlock.
  return system_call(SYS_faccessat, AT_FDCWD, path, R_OK) == 0 &&
         (Descriptor(open_for_reading(path)) >= 0 || errno != EACCES);
}

bool make_private_folder(const char* path) { return system_call(SYS_mkdirat, AT_FDCWD, path, S_IRWXU) == 0; }

bool resolve_path(const char* path, char* resolved) {
  // libc's function makes some of these calls, depending on its release.
#ifdef SYS_readlink
  if (!may_call(SYS_readlink)) return false;
#endif
  return may_call(SYS_readlinkat) && may_call(SYS_getcwd) && may_call(SYS_faccessat) &&
         realpath(path, resolved) != nullptr;
}

void path_of_descriptor(int descriptor, char* path, size_t capacity) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const long length = system_call(SYS_readlinkat, AT_FDCWD, link, path, capacity - 1);
  path[length < 0 ? 0 : length] = '\0';
}

FileIdentity standard_error_identity() {
  struct stat status {};
  if (system_call(SYS_fstat, STDERR_FILENO, &status) != 0) return {};
  return {status.st_dev, status.st_ino};
}

void write_standard_error(std::string_view text) {
  const SignalsBlocked blocked;
  if (system_call(SYS_write, STDERR_FILENO, text.data(), text.size()) >= 0 || (errno != EPIPE && errno != EFBIG))
    return;
  const uint64_t raised = uint64_t{1} << ((errno == EPIPE ? SIGPIPE : SIGXFSZ) - 1);
  const timespec at_once{};
  system_call(SYS_rt_sigtimedwait, &raised, nullptr, &at_once, kMaskBytes);
}

}  // namespace tracelens::platform
