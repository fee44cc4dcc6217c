// The process's link to its collector: joining, waiting for it, and doing without it.
#pragma once

#include <span>
#include <string_view>

#include "interpose/link/state.h"

namespace tracelens {

// Connects to the collector and maps the shared memory. A forked child lets go of its parent's first.
bool join_collector(bool is_anew = false);
// After `detach`. Other threads may still read the shared pages, and find zeros.
void leave_collector(const ProcessLock& held);
// Whether a session of `attach` has ended for this process, or could not go on.
inline bool is_session_over() {
  const Status status = wiped_on_fork.status;
  return !inherited.may_join || status == Status::off ||
         (inherited.has_joined && status == Status::tracing && inherited.shared.header().closed != 0);
}
// A vfork child runs in its parent's memory, and is not the process that joined.
inline bool is_vfork_child() {
  const int pid = platform::process_id();
  if (pid > 0) return pid != inherited.pid;
  // A sandbox keeps the pid secret.
  const int tid = platform::thread_id();
  return tid > 0 && this_thread().tid > 0 ? tid != this_thread().tid : platform::may_vfork();
}

// For good: every hook then only passes its call on.
void stop_tracing(protocol::Abandoned reason);

// Rings that are one mapping, since the kernel allows a process only so many.
struct RingBatch {
  char* start;
  uint32_t first;  // The number of its first ring.
  uint32_t count;  // 0 if there was no room.
};
size_t ring_span(uint32_t first, uint32_t count);  // In bytes.
// The caller of these two holds the ProcessLock, and opens rings in order.
RingBatch map_rings(uint32_t count);
protocol::Ring open_ring(const RingBatch& batch, uint32_t number);

// Waits until the ring has room. If the collector does not make any, the writer is left writing to nowhere.
void make_room(protocol::RingWriter& writer, size_t words);

// Through the ring that the collector reads ahead of all others. The caller holds the ProcessLock.
void send_ahead(protocol::MessageType type, std::span<const protocol::Word> fields, std::string_view text = {});

// Likewise, and waits for the answer that the collector leaves after the message. Returns the number of its words.
size_t ask_ahead(protocol::MessageType type, std::span<const protocol::Word> fields, std::span<protocol::Word> answer);

// Returns when the collector has read that ring, and so has opened each module's file.
void await_modules_opened();

// Seals the ExitBoard, and returns when the collector has looked at the process, and has written the profile if it is
// the first one. Like the next two, it gives up after --exit-wait.
void await_exit_answer();
// For a second thread that exits meanwhile.
void await_other_exit();
void await_crash_answer();

// In the first process, at its exit: one line, if the collector has failed.
void report_collectors_failure();

}  // namespace tracelens
