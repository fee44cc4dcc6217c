// The process's link to its collector: joining, waiting for it, and doing without it.
#pragma once

#include <span>
#include <string_view>

#include "interpose/link/state.h"

namespace tracelens {

// Connects to the collector and maps the shared memory. A forked child lets go of its parent's first.
bool join_collector();
// A vfork child runs in its parent's memory, and is not the process that joined.
inline bool is_vfork_child() { return platform::process_id() != inherited.pid; }

// For good: every hook then only passes its call on.
void stop_tracing();

// Maps the next ring. Null `words` if there is none. The caller holds the ProcessLock.
protocol::Ring open_ring();
void close_ring(const protocol::Ring& ring, bool keep_address);

// Waits until the ring has room. If the collector does not make any, the writer is left writing to nowhere.
void make_room(protocol::RingWriter& writer, size_t words);

// Through the ring that the collector reads ahead of all others. The caller holds the ProcessLock.
void send_ahead(protocol::MessageType type, std::span<const protocol::Word> fields, std::string_view text = {});

// Returns when the collector has read that ring, and so has opened each module's file.
void await_modules_opened();

// Returns when the collector has looked at the exiting process, and has written the profile if it is the first one.
void await_exit_answer();

}  // namespace tracelens
