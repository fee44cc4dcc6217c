// dyld does not interpose on the library that asks for it, so these calls reach libSystem itself.
#include <crt_externs.h>
#include <fcntl.h>
#include <libproc.h>
#include <mach/mach.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <cstring>

#include "interpose/platform/platform.h"

namespace tracelens::platform {
namespace {

void* map_anonymous(void* start, size_t bytes, int flags) {
  return mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | flags, -1, 0);
}

}  // namespace

// There are no raw system calls to use here, so this also holds off cancellation.
SignalsBlocked::SignalsBlocked() {
  const sigset_t all = ~sigset_t{0};
  sigset_t mask = 0;
  int cancel_state = 0;
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  previous_ = uint64_t(cancel_state) << 32 | mask;
}

SignalsBlocked::~SignalsBlocked() {
  const auto mask = static_cast<sigset_t>(previous_);
  pthread_setcancelstate(static_cast<int>(previous_ >> 32), nullptr);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

// Hooks call the original by its name, and dlsym would answer with the hook.
void* next_definition(const char* /*name*/) { return nullptr; }

int process_id() { return getpid(); }
int thread_id() { return thread_id_of(uintptr_t(pthread_self())); }
void yield() { sched_yield(); }

bool thread_is_alive(int tid) {
  proc_threadinfo info{};
  return proc_pidinfo(getpid(), PROC_PIDTHREADID64INFO, uint32_t(tid), &info, sizeof info) > 0 || errno != ESRCH;
}

ThreadName thread_name() {
  ThreadName name{};
  pthread_getname_np(pthread_self(), name.text, sizeof name.text);
  return name;
}

int thread_id_of(uintptr_t pthread) {
  uint64_t id = 0;
  return pthread_threadid_np(pthread_t(pthread), &id) == 0 ? static_cast<int>(id) : -1;
}

char** initial_arguments() { return *_NSGetArgv(); }
char** current_environment() { return *_NSGetEnviron(); }
void replace_environment(char** entries) { *_NSGetEnviron() = entries; }
std::string_view words_after_environment() { return ""; }

void* map_private(size_t bytes) {
  void* start = map_anonymous(nullptr, bytes, 0);
  return start == MAP_FAILED ? nullptr : start;
}

void unmap(void* start, size_t bytes) { munmap(start, bytes); }
void replace_with_zeros(void* start, size_t bytes) { map_anonymous(start, bytes, MAP_FIXED); }
size_t page_size() { return getpagesize(); }

bool is_readable(uintptr_t address) {
  char byte = 0;
  vm_size_t copied = 0;
  return vm_read_overwrite(mach_task_self(), address, 1, vm_address_t(&byte), &copied) == KERN_SUCCESS;
}

uintptr_t stack_top_above(uintptr_t /*sp*/) { return uintptr_t(pthread_get_stackaddr_np(pthread_self())); }

bool is_on_signal_stack() {
  stack_t stack{};
  return sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
}

bool is_parent_in_other_namespace() { return false; }

void avoid_invalid_calls() {}

bool can_read_file(const char* path) { return access(path, R_OK) == 0; }

void path_of_descriptor(int descriptor, char* path, size_t capacity) {
  char whole[PATH_MAX];
  strlcpy(path, fcntl(descriptor, F_GETPATH, whole) == 0 ? whole : "", capacity);
}

FileIdentity standard_error_identity() {
  struct stat status {};
  if (fstat(STDERR_FILENO, &status) != 0) return {};
  return {uint64_t(status.st_dev), status.st_ino};
}

void write_standard_error(std::string_view text) {
  const SignalsBlocked blocked;
  // SIGPIPE goes to the whole process here, so a mask does not hold it back.
  const int was_quiet = fcntl(STDERR_FILENO, F_GETNOSIGPIPE);
  if (was_quiet == 0) fcntl(STDERR_FILENO, F_SETNOSIGPIPE, 1);
  write(STDERR_FILENO, text.data(), text.size());
  if (was_quiet == 0) fcntl(STDERR_FILENO, F_SETNOSIGPIPE, 0);
}

bool may_vfork() { return true; }
uintptr_t thread_descriptor() { return uintptr_t(pthread_self()); }
bool has_thread_storage() { return true; }
void exit_process(int status) { _exit(status); }
bool find_resident_pages(uintptr_t /*page_start*/, size_t /*bytes*/, unsigned char* /*flags*/) { return false; }
bool make_private_folder(const char* path) { return mkdir(path, S_IRWXU) == 0; }
bool resolve_path(const char* path, char* resolved) { return realpath(path, resolved) != nullptr; }

// There is no seccomp here, and the system's own sandbox refuses a call with an error.
void learn_inherited_sandbox(const char* /*description*/, int /*collector_pid*/) {}
size_t describe_sandbox(char* /*text*/, size_t /*capacity*/) { return 0; }
void use_sandbox_board(protocol::SandboxBoard* /*shared*/) {}

}  // namespace tracelens::platform
