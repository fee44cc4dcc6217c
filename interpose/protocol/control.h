// What a collector says with its starter, and with the commands that ask something of it.
#pragma once

#include <cstdint>

namespace tracelens::protocol {

// The first thing that a starter reads, from the socket that it gave the collector as descriptor 0.
struct Greeting {
  enum class Kind : uint32_t {
    ready,        // `text` is the value of TRACELENS_SESSION.
    refused,      // `text` says why.
    not_started,  // From the process that tried to run it. `error` is an errno value.
  };

  Kind kind;
  int32_t error;
  char text[4088];
};

enum class Verb : uint32_t {
  none,
  // From `run`, over the starter's socket.
  cancel,
  program_ended,
  // From another command, after a Hello.
  locate,
  snapshot,
  scan,
  pause,
  resume,
  holders,  // A scan that also finds what keeps each block alive.
  top,      // The request is followed by a profile::LiveQuery, and the reply's text is a LiveView.
  detach,
  is_paused,    // The answer is the reply's count.
  is_ending,    // Likewise. Whether a session of `attach` is taking its last look.
  close_files,  // From a traced process that finds a mount busy.
};

struct ControlRequest {
  Verb verb = Verb::none;
  int32_t wait_status = 0;
  // The process that is meant, whatever the asker's pid namespace: its own pid, and one of the next two.
  int64_t own_pid = 0;
  uint64_t rings_inode = 0;
  uint64_t start_ticks = 0;
  int64_t entry = -1;  // In place of those two, from the process itself.
};

// Followed by the path and the text.
struct ReplyHeader {
  static constexpr uint32_t kTag = 0xc0117e01;  // A collector of another version sends a Welcome, which is text here.

  uint32_t tag = kTag;
  uint32_t is_error = 0;
  uint64_t count = 0;
  uint64_t path_bytes = 0;
  uint64_t text_bytes = 0;
};

}  // namespace tracelens::protocol
