// New programs get the variables that they need to be traced, and the collector hears of each, in case it never joins.
// Any of this may run in a vfork child, so memory comes from the stack.
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "interpose/hooks/call.h"
#include "interpose/hooks/children.h"
#include "interpose/session/environment.h"
#include "interpose/session/stop.h"

namespace tracelens {
namespace {

using Words = char* const*;

[[gnu::noinline]] void report_launch(const Call& call, pid_t pid, wire::Ticks began, const char* path,
                                     Words arguments) {
  const os::ErrnoKeeper keeper;
  HookScope scope{call.caller()};
  // The kernel answers a bad pointer with EFAULT, and so must we.
  if (!scope || !os::is_readable(reinterpret_cast<uintptr_t>(path))) return;
  char text[1024];
  char* const program[] = {const_cast<char*>(path), nullptr};
  size_t length = join_words(program, text, sizeof text / 2);
  if (os::is_readable(reinterpret_cast<uintptr_t>(arguments))) {
    length += join_words(arguments, text + length, sizeof text - length);
  }
  const wire::Word fields[] = {wire::Word(pid), wire::Word(scope.stamp()) - wire::Word(began)};
  scope.send(wire::MessageType::launch, fields, {text, length});
}

template <class Exec>
int exec(Call call, const char* path, Words arguments, Words entries, Exec real_exec) {
  const ChildEnvironment environment(entries);
  const pid_t pid = os::process_id();
  report_launch(call, pid, wire::now(session.settings), path, arguments);
  call.may_not_return();
  const ExecUnderWay under_way;
  const int result = real_exec(environment.build(alloca(environment.bytes())));
  const wire::Word fields[] = {wire::Word(pid)};
  if (HookScope scope{call.caller()}) scope.send(wire::MessageType::launch_failed, fields);
  return call.returned(result);
}

int exec_path(const Call& call, const char* path, Words arguments, Words entries) {
  return exec(call, path, arguments, entries, [=](Words all) { return TRACELENS_REAL(execve)(path, arguments, all); });
}

int exec_search(const Call& call, const char* file, Words arguments, Words entries) {
  return exec(call, file, arguments, entries, [=](Words all) { return TRACELENS_REAL(execvpe)(file, arguments, all); });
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

[[gnu::always_inline]] inline int spawn(Function function, pid_t* pid, const char* path,
                                        const posix_spawn_file_actions_t* actions, const posix_spawnattr_t* attributes,
                                        Words arguments, Words entries) {
  Call call(function, path);
  const ChildEnvironment environment(entries);
  const wire::Ticks began = wire::now(session.settings);
  pid_t own_pid = 0;
  if (pid == nullptr) pid = &own_pid;
  const int error = call.returned(real<decltype(posix_spawn)>(function)(
      pid, path, actions, attributes, arguments, environment.build(alloca(environment.bytes()))));
  if (error == 0) report_launch(call, *pid, began, path, arguments);
  return error;
}

// system and popen give the shell the process's own environment, which another thread may be reading. If the program
// has taken our variables out of it, a first shell puts them back for a second.
template <class Run>
[[gnu::always_inline]] inline auto run_in_shell(const char* command, Run run) {
  expect_children(1);
  publish_session();
  const ChildEnvironment environment(environ);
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
  os::path_of_descriptor(descriptor, path, sizeof path);
  return exec(Call(Function::fexecve, path), path, arguments, entries,
              [=](Words all) { return TRACELENS_REAL(fexecve)(descriptor, arguments, all); });
}

TRACELENS_EXPORT int execveat(int folder, const char* path, Words arguments, Words entries, int flags) {
  return exec(Call(Function::execveat, path), path, arguments, entries,
              [=](Words all) { return TRACELENS_REAL(execveat)(folder, path, arguments, all, flags); });
}

TRACELENS_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                                 const posix_spawnattr_t* attributes, Words arguments, Words entries) {
  return spawn(Function::posix_spawn, pid, path, actions, attributes, arguments, entries);
}

TRACELENS_EXPORT int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                                  const posix_spawnattr_t* attributes, Words arguments, Words entries) {
  return spawn(Function::posix_spawnp, pid, file, actions, attributes, arguments, entries);
}

TRACELENS_EXPORT int system(const char* command) {
  Call call(Function::system, command);
  return call.returned(run_in_shell(command, [](const char* script) { return TRACELENS_REAL(system)(script); }));
}

TRACELENS_EXPORT FILE* popen(const char* command, const char* mode) {
  Call call(Function::popen, command, mode);
  return call.returned(run_in_shell(command, [=](const char* script) { return TRACELENS_REAL(popen)(script, mode); }));
}
