// All that can be learned of a process without stopping it.
#pragma once

#include "base/error.h"
#include "cli/inject/remote_module.h"
#include "collector/platform/platform.h"

namespace tracelens::inject {

// "cannot attach to process PID: WHY". `why` ends in what to do.
UserError refusal(int64_t pid, std::string_view why);
// Why the kernel does not let us trace this process, whose status file is given.
UserError refusal_by_kernel(int64_t pid, const std::string& status);

// Another `attach` or a leak scan has stopped this thread, and will let it go in a moment.
bool is_held_by_tracelens(const std::string& status);

// The advice for a process that cannot be attached to where it runs.
inline constexpr char kStartItWaiting[] = "start it with `tracelens run --wait`, and attach to it then";

class Target {
 public:
  // Throws a refusal if the process is of a kind that cannot be attached to.
  explicit Target(int64_t pid);
  // Those of the same checks that take no time.
  static void check_access(int64_t pid);

  enum class Role : uint8_t { program, libc, loader, allocator, tracer, vdso };
  struct Module : RemoteModule {
    Role role = Role::program;
  };

  // Null for generated code.
  const Module* module_at(uint64_t address) const;
  // The first module of libc's own that exports it. 0 if there is none.
  uint64_t libc_function(std::string_view name) const;
  bool is_same_image() const;

  // The threads that hold one of glibc's loader locks, by their own ids. 0 stands for the only thread.
  std::vector<int64_t> holders_of_loader() const;

  const int64_t pid;
  platform::ProcessView view;
  RemoteMemory memory;
  bool is_musl = false;
  uint64_t entry_point = 0;    // The executable's.
  uint64_t loader_lock = 0;    // The one that dlopen holds. 0 under musl.
  uint64_t library_entry = 0;  // If the library is loaded already.

 private:
  void read_modules();
  void assign_roles();
  void refuse_unsuitable_program() const;
  void find_loader_locks();
  const Module* first_with(Role role) const;

  std::vector<Module> modules_;
  std::vector<uint64_t> loader_locks_;

  friend uint64_t find_room_for_code(const Target& target, size_t bytes);
};

// An address in the padding after some module's code. Throws a refusal if there is none.
uint64_t find_room_for_code(const Target& target, size_t bytes);

}  // namespace tracelens::inject
