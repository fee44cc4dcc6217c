// What `attach` asks of the library in a running process, through a thread that it has borrowed. See cli/inject/.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracelens::protocol {

// The library's entry point: AttachOutcome tracelens_attach(const AttachOrder*).
inline constexpr char kAttachEntry[] = "tracelens_attach";

enum class AttachOutcome : uint64_t {
  done,
  loader_is_busy,  // Its lock could not be had in time.
  not_loaded,      // dlopen failed.
  other_version,
  already_traced,
  cannot_join,
};

// Followed by the process's seccomp filters, as in TRACELENS_SECCOMP, and a NUL.
struct AttachOrder {
  enum class Task : uint64_t { begin, end };

  uint64_t secret;        // Anyone may listen on an abstract socket, so the borrowed thread checks who has answered.
  char version[32];       // Every version has these first two.
  char load_path[4096];   // For dlopen.
  char child_path[4096];  // Of a library that the process's children can preload. Empty if there is none.
  char session[128];      // As in TRACELENS_SESSION.
  char dead_session[32];  // The name of an earlier session whose collector does not answer.
  Task task;
  uint64_t loader_lock;  // glibc's, which dlopen holds throughout. 0 under musl.
};

static_assert(offsetof(AttachOrder, secret) == 0 && offsetof(AttachOrder, load_path) == 40);

}  // namespace tracelens::protocol
