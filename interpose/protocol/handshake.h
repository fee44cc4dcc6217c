// How a process finds its collector and joins it.
//
// The first process runs `tracelens collect` with a socket as its descriptor 0, and reads a Greeting with the value of
// TRACELENS_SESSION. That is PID:UID:NAME:TOKEN: the collector's process and user, the public name of its socket, and
// the secret that only descendants inherit.
#pragma once

#include <cstdint>

#include "interpose/protocol/functions.h"
#include "protocol_version.h"

namespace tracelens::protocol {

inline constexpr char kSessionVariable[] = "TRACELENS_SESSION";
inline constexpr char kSandboxVariable[] = "TRACELENS_SECCOMP";  // The filters that a new program starts under.
inline constexpr char kSocketPrefix[] = "tracelens-";
inline constexpr size_t kNameLength = 16;
inline constexpr size_t kTokenLength = 32;
inline constexpr size_t kMaxCommandBytes = 65536;

// The release, and a digest of this folder: two builds agree only if they lay out every record alike.
inline constexpr char kVersion[] = TRACELENS_PROTOCOL_VERSION;

enum class Purpose : uint32_t { started, forked, control };
enum class Unwinder : uint8_t { fast, libunwind, verify };

// Followed by `text_bytes` of text: the command, each word ended by a NUL, or a ControlRequest.
struct Hello {
  char version[32];
  char token[kTokenLength];
  Purpose purpose;
  uint32_t forked_from;  // The parent's entry.
  int32_t pid;           // In the process's own namespace.
  uint32_t text_bytes;
  bool has_older_blocks;  // Some are from before any recording, as after `attach`.
};

struct Settings {
  uint64_t sample_bytes;
  uint64_t seed;
  uint64_t origin_ticks;
  uint64_t exit_wait_ns;  // The longest that an exit is held. 0: no limit.
  bool scans_at_exit;
  bool clears_every_block;  // Of stale addresses, however fast the program allocates.
  bool traces_python;
  bool prints_failure;       // It is the first process, and there is no `run` to say why the collector has failed.
  bool needs_crash_reports;  // The collector would not otherwise learn in time that this process has crashed.
  bool use_os_clock;         // The CPU's counter does not agree between cores.
  bool is_attached;          // The session ends with `detach`, and the process goes on.
  bool waits;                // While a process is paused from its start, it records no block at all.
  Unwinder unwinder;
  bool log;
  bool events;
  bool traced[kFunctionCount];
};

// The answer. It comes with two descriptors: the SessionPage, and the ProcessHeader with its rings.
struct Welcome {
  char refusal[160];  // If not empty, only `version` means anything.
  uint32_t entry;
  uint32_t max_rings;
  char version[32];
  Settings settings;
};

// Every version starts its messages alike, so that any two can tell that they differ.
static_assert(offsetof(Hello, version) == 0 && offsetof(Hello, token) == 32 && offsetof(Hello, purpose) == 64);
static_assert(offsetof(Welcome, refusal) == 0 && offsetof(Welcome, entry) == 160);

}  // namespace tracelens::protocol
