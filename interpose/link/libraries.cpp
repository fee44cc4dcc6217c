#include "interpose/link/libraries.h"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "interpose/link/link.h"
#include "interpose/link/state.h"
#include "interpose/protocol/program.h"

namespace tracelens {
namespace {

using protocol::ProgramKind;

char own_path[PATH_MAX];
char twin_path[PATH_MAX + 32];

// Apart, so that only a search takes this much stack.
[[gnu::noinline]] ProgramKind kind_on_path(const char* name) {
  const char* folders = getenv("PATH");
  char path[PATH_MAX];
  for (const char* at = folders != nullptr ? folders : "/bin:/usr/bin";; ++at) {
    const auto length = static_cast<int>(strcspn(at, ":"));
    snprintf(path, sizeof path, "%.*s%s%s", length, at, length == 0 ? "" : "/", name);
    if (protocol::is_executable_file(path)) return protocol::kind_of_program(AT_FDCWD, path);
    if (*(at += length) == '\0') return ProgramKind::unknown;
  }
}

ProgramKind kind_of(const Program& program) {
  if (!platform::is_readable(reinterpret_cast<uintptr_t>(program.path))) return ProgramKind::unknown;
  if (program.is_searched && strchr(program.path, '/') == nullptr) return kind_on_path(program.path);
  return protocol::kind_of_program(program.folder, program.path);
}

}  // namespace

void find_libraries() {
  static char resolved[PATH_MAX];
  set_own_library(platform::resolve_path(inherited.tracer.path, resolved) ? resolved : inherited.tracer.path);
}

void set_own_library(const char* path) {
  snprintf(own_path, sizeof own_path, "%s", path);
  const char* twin =
      base_name(own_path) == protocol::kLibraryOfOwnLibc ? protocol::kMainLibrary : protocol::kLibraryOfOtherLibc;
  snprintf(twin_path, sizeof twin_path, "%.*s%s", static_cast<int>(folder_of(own_path).size()), own_path, twin);
}

const char* own_library() { return own_path; }

bool is_our_library(std::string_view entry) {
  const std::string_view name = base_name(entry);
  return name == base_name(inherited.tracer.path) || name == base_name(own_path) || name == base_name(twin_path);
}

const char* library_for(const Program& program) {
  if (own_path[0] == '\0' || (inherited.leave_session != nullptr && is_session_over())) return nullptr;
  const ProgramKind kind = kind_of(program);
  // It would hand on the name of a copy that is gone after `detach`.
  if (kind == ProgramKind::statically_linked && inherited.settings.is_attached) return nullptr;
  if (kind == ProgramKind::other_cpu || kind == ProgramKind::is_32_bit) return nullptr;
  // A static program ignores the variable, and hands it on to its children.
  const char* path = kind == ProgramKind::other_libc ? twin_path : own_path;
  // After a change of folder, user or root the loader might not find the library, and would say so on stderr.
  return platform::can_read_file(path) ? path : nullptr;
}

}  // namespace tracelens
