// What the library needs from the system. Nothing here allocates, passes through a hook or is a cancellation point.
// In a sandbox, whatever needs a forbidden system call fails instead.
#pragma once

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "interpose/protocol/sandbox.h"

#define TRACELENS_EXPORT extern "C" __attribute__((visibility("default")))

namespace tracelens::platform {

class ErrnoKeeper {
 public:
  ErrnoKeeper() = default;
  ErrnoKeeper(const ErrnoKeeper&) = delete;
  ~ErrnoKeeper() { errno = saved_; }

 private:
  int saved_ = errno;
};

class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

  explicit operator bool() const { return has_blocked_; }

 private:
  uint64_t previous_ = 0;
  [[maybe_unused]] uint32_t ticket_ = 0;
  bool has_blocked_ = true;
};

// The function that the program would have reached without us. Null if there is none.
void* next_definition(const char* name);
// If set, it does the search instead of the loader.
inline void* (*find_next_definition)(const char* name) = nullptr;

// These two give -1 if a sandbox keeps them secret.
int process_id();
int thread_id();
// Whether a child that shares our memory could exist, for when process_id() cannot tell.
bool may_vfork();
bool is_parent_in_other_namespace();
uintptr_t thread_descriptor();  // pthread_self()
// False in a child of clone() that was given other thread-local storage than libc's. It does not touch errno.
bool has_thread_storage();
[[noreturn]] void exit_process(int status);
bool thread_is_alive(int tid);
struct ThreadName {
  char text[64];
};
ThreadName thread_name();
int thread_id_of(uintptr_t pthread);
void yield();

// What the process was started with, even before libc's constructor has run.
char** initial_arguments();
char** current_environment();
void replace_environment(char** entries);
// The words that the kernel put after the first environment. Some programs look for them after any environment.
std::string_view words_after_environment();

void* map_private(size_t bytes);  // Null on failure.
void unmap(void* start, size_t bytes);
void replace_with_zeros(void* start, size_t bytes);
size_t page_size();
// As mincore. False if that cannot be told.
bool find_resident_pages(uintptr_t page_start, size_t bytes, unsigned char* flags);
// After mlockall(MCL_FUTURE), so that map_private() takes nothing from the program's limit on locked memory.
void keep_new_mappings_unlocked();

bool is_readable(uintptr_t address);
// An address near the top of the calling thread's own stack, if `sp` can be on it.
uintptr_t stack_top_above(uintptr_t sp);
bool is_on_signal_stack();

// valgrind prints a warning for the usual way to find that out.
void avoid_invalid_calls();
// False for null, and where a sandbox forbids the test.
inline bool is_unmapped(const void* pointer) {
  static const uint64_t kMapped = 0;
  return pointer != nullptr && !is_readable(reinterpret_cast<uintptr_t>(pointer)) &&
         is_readable(reinterpret_cast<uintptr_t>(&kMapped));
}

bool can_read_file(const char* path);
bool make_private_folder(const char* path);
// As realpath, into PATH_MAX bytes.
bool resolve_path(const char* path, char* resolved);
// The file that a descriptor is open on, or an empty string.
void path_of_descriptor(int descriptor, char* path, size_t capacity);

struct FileIdentity {
  uint64_t device = 0;
  uint64_t inode = 0;
  bool operator==(const FileIdentity&) const = default;
};
FileIdentity standard_error_identity();
// Never raises SIGPIPE or SIGXFSZ.
void write_standard_error(std::string_view text);

// The number that a text starts with, or 0. Not by libc: a sanitizer that is still starting cannot serve strtol.
inline int leading_number(const char* text) {
  int number = 0;
  for (; text != nullptr && *text >= '0' && *text <= '9' && number < INT32_MAX / 10 - 1; ++text) {
    number = number * 10 + (*text - '0');
  }
  return number;
}

// Before any other system call. `description` is what a parent's describe_sandbox() wrote, or null. `collector_pid` is
// 0 if there is no collector yet.
void learn_inherited_sandbox(const char* description, int collector_pid);
// Returns the length that the text needs, and writes it if it fits. 0 if there is no sandbox.
size_t describe_sandbox(char* text, size_t capacity);
void use_sandbox_board(protocol::SandboxBoard* shared);

}  // namespace tracelens::platform
