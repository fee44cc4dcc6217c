// The ways to start a program. Any of this may run in a vfork child, so memory comes from the stack.
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "interpose/hooks/launch.h"

namespace tracelens {
namespace {

int exec_path(const Call& call, const char* path, Words arguments, Words entries) {
  return exec(call, {path}, arguments, entries,
              [=](Words all) { return TRACELENS_REAL(execve)(path, arguments, all); });
}

int exec_search(const Call& call, const char* file, Words arguments, Words entries) {
  return exec(call, {file, true}, arguments, entries,
              [=](Words all) { return TRACELENS_REAL(execvpe)(file, arguments, all); });
}

int exec_list(const Call& call, const char* path, const char* first, va_list rest) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 0;
  for (const char* word = first; word != nullptr; word = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto** arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t number = 1; number <= count; ++number) arguments[number] = va_arg(rest, char*);
  if (call.function() == Function::execlp) return exec_search(call, path, arguments, environ);
  return exec_path(call, path, arguments, call.function() == Function::execle ? va_arg(rest, Words) : environ);
}

// Whether the caller was linked with a glibc before 2.15. After a tail call, the return address is in another module.
bool asks_for_old_spawn(const char* name, uintptr_t return_address) {
  constexpr std::string_view kOldVersion = "GLIBC_2.2.5";
  platform::Module caller;
  const char* version =
      platform::find_module(return_address, caller) ? platform::imported_version(caller, name) : nullptr;
  if (version != nullptr) return version == kOldVersion;
  return platform::any_module([&](const platform::Module& module) {
    version = platform::imported_version(module, name);
    return version != nullptr && version == kOldVersion;
  });
}

// Their older versions give a file with no "#!" to the shell.
[[gnu::always_inline]] inline auto spawn_of_callers_version(Function function) {
  return [function, caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0))](auto... arguments) {
    const int error = real<decltype(posix_spawn)>(function)(arguments...);
    const char* name = protocol::info(function).name;
    void* older =
        error == ENOEXEC && asks_for_old_spawn(name, caller) ? platform::older_function(inherited.libc, name) : nullptr;
    return older != nullptr ? reinterpret_cast<decltype(posix_spawn)*>(older)(arguments...) : error;
  };
}

// system and popen give the shell the process's own environment, which another thread may be reading. If the program
// has taken our variables out of it, a first shell puts them back for a second.
template <class Run>
[[gnu::always_inline]] inline auto run_in_shell(const char* command, Run run) {
  expect_children(1);
  publish_session();
  if (environ != nullptr) publish_sandbox();
  suit_environment_to({"/bin/sh"});
  const ChildEnvironment environment(environ, {"/bin/sh"});
  if (command == nullptr || environment.is_ready()) return run(command);
  Words entries = environment.build(alloca(environment.bytes()));
  const auto write = [&](auto append) {
    const auto quote = [&](const char* text) {
      append(" '");
      for (; *text != '\0'; ++text) append(*text == '\'' ? std::string_view("'\\''") : std::string_view(text, 1));
      append("'");
    };
    append("export");
    for (Words entry = entries; *entry != nullptr; ++entry) {
      if (ChildEnvironment::is_ours(*entry)) quote(*entry);
    }
    append("; exec /bin/sh -c"), quote(command), append({" sh", sizeof " sh"});
  };
  size_t length = 0;
  write([&](std::string_view text) { length += text.size(); });
  char* const script = static_cast<char*>(alloca(length));
  length = 0;
  write([&](std::string_view text) { memcpy(script + length, text.data(), text.size()), length += text.size(); });
  return run(script);
}

}  // namespace
}  // namespace tracelens

using namespace tracelens;

TRACELENS_EXPORT int execve(const char* path, Words arguments, Words entries) {
  return exec_path(Call(Function::execve, path), path, arguments, entries);
}

TRACELENS_EXPORT int execv(const char* path, Words arguments) {
  return exec_path(Call(Function::execv, path), path, arguments, environ);
}

TRACELENS_EXPORT int execvpe(const char* file, Words arguments, Words entries) {
  return exec_search(Call(Function::execvpe, file), file, arguments, entries);
}

TRACELENS_EXPORT int execvp(const char* file, Words arguments) {
  return exec_search(Call(Function::execvp, file), file, arguments, environ);
}

#define TRACELENS_LIST_FORM(name)                                                \
  TRACELENS_EXPORT int name(const char* path, const char* first, ...) {          \
    va_list rest;                                                                \
    va_start(rest, first);                                                       \
    const int result = exec_list(Call(Function::name, path), path, first, rest); \
    va_end(rest);                                                                \
    return result;                                                               \
  }
TRACELENS_LIST_FORM(execl)
TRACELENS_LIST_FORM(execle)
TRACELENS_LIST_FORM(execlp)

TRACELENS_EXPORT int fexecve(int descriptor, Words arguments, Words entries) {
  char path[256];
  platform::path_of_descriptor(descriptor, path, sizeof path);
  return exec(Call(Function::fexecve, path), {path}, arguments, entries,
              [=](Words all) { return TRACELENS_REAL(fexecve)(descriptor, arguments, all); });
}

TRACELENS_EXPORT int execveat(int folder, const char* path, Words arguments, Words entries, int flags) {
  return exec(Call(Function::execveat, path), {path, false, folder}, arguments, entries,
              [=](Words all) { return TRACELENS_REAL(execveat)(folder, path, arguments, all, flags); });
}

TRACELENS_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                                 const posix_spawnattr_t* attributes, Words arguments, Words entries) {
  return spawn_with(spawn_of_callers_version(Function::posix_spawn), Function::posix_spawn, pid, path, actions,
                    attributes, arguments, entries);
}

TRACELENS_EXPORT int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                                  const posix_spawnattr_t* attributes, Words arguments, Words entries) {
  return spawn_with(spawn_of_callers_version(Function::posix_spawnp), Function::posix_spawnp, pid, file, actions,
                    attributes, arguments, entries);
}

TRACELENS_EXPORT int system(const char* command) {
  Call call(Function::system, command);
  return call.returned(run_in_shell(command, [](const char* script) { return TRACELENS_REAL(system)(script); }));
}

TRACELENS_EXPORT FILE* popen(const char* command, const char* mode) {
  Call call(Function::popen, command, mode);
  return call.returned(run_in_shell(command, [=](const char* script) { return TRACELENS_REAL(popen)(script, mode); }));
}
