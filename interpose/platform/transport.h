// Starting the collector, and getting shared memory from it. No descriptor stays open: the program may close or reuse
// any of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "interpose/protocol/control.h"
#include "interpose/protocol/handshake.h"
#include "interpose/protocol/shared_memory.h"

namespace tracelens::platform {

struct CollectorAddress {
  int pid = 0;
  uint32_t uid = 0;
  char name[protocol::kNameLength + 1] = {};
};

// Runs the collector where the program's `wait` cannot see it, and reads its greeting. 0, or an errno value.
int start_collector(char* const* arguments, char* const* environment, protocol::Greeting& greeting);

// Whether the collector is known to be alive and not stopped, and so is only slow.
bool collector_is_running(const CollectorAddress& collector);

bool collector_is_stopped(const CollectorAddress& collector);

// Connects a new socket, as `tracelens snapshot` does. 0, or an errno value.
int send_control_request(int socket, const CollectorAddress& collector, const protocol::ControlRequest& request);

// One process's shared memory, mapped some rings at a time so that unused rings take no address space.
class SharedMemory {
 public:
  // 0, or an errno value: ECONNREFUSED if the collector has gone, ETIMEDOUT if it is stopped.
  int join(const CollectorAddress& collector, const protocol::Hello& hello, std::string_view command,
           protocol::Welcome& welcome);
  // In a forked child. Rings are left to their owners.
  void leave();

  protocol::SessionPage& session() const { return *session_; }
  protocol::ProcessHeader& header() const { return *header_; }
  void* map_next_rings(size_t bytes);  // Null on failure.

 private:
  protocol::SessionPage* session_ = nullptr;
  protocol::ProcessHeader* header_ = nullptr;
  char* next_ = nullptr;
  [[maybe_unused]] bool has_left_ = false;
  [[maybe_unused]] char* end_ = nullptr;  // Where all rings are mapped at once.
};

}  // namespace tracelens::platform
