// What the library needs from the system. Nothing here allocates, passes through a hook or is a cancellation point.
#pragma once

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <string_view>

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

 private:
  uint64_t previous_ = 0;
};

// The function that the program would have reached without us. Null if there is none.
void* next_definition(const char* name);

int process_id();
int thread_id();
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
void zero_in_forked_children(void* start, size_t bytes);
// qemu-user only pretends to do that, and gives a vfork child a copy of memory too.
bool is_emulated();
size_t page_size();

bool is_readable(uintptr_t address);
// An address near the top of the calling thread's own stack, if `sp` can be on it.
uintptr_t stack_top_above(uintptr_t sp);
bool is_on_signal_stack();

bool can_read_file(const char* path);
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

}  // namespace tracelens::platform
