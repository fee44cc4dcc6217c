// Starting the collector, and getting shared memory from it. No descriptor stays open: the program may close or reuse
// any of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "interpose/wire/handshake.h"
#include "interpose/wire/shared_memory.h"

namespace tracelens::os {

struct CollectorAddress {
  int pid = 0;
  uint32_t uid = 0;
  char name[wire::kNameLength + 1] = {};
};

// Runs the collector where the program's `wait` cannot see it, and reads its first line. 0, or an errno value.
int start_collector(char* const* arguments, char* const* environment, char* line, size_t capacity);

// Whether the collector is known to be alive and not stopped, and so is only slow.
bool collector_is_running(const CollectorAddress& collector);

// One process's shared memory, mapped a ring at a time so that unused rings take no address space.
class SharedMemory {
 public:
  // 0, or an errno value: ECONNREFUSED if the collector has gone, ETIMEDOUT if it is stopped.
  int join(const CollectorAddress& collector, const wire::Hello& hello, std::string_view command,
           wire::Welcome& welcome);
  // In a forked child. Rings are left to their owners.
  void leave();

  wire::SessionPage& session() const { return *session_; }
  wire::ProcessHeader& header() const { return *header_; }
  void* map_next_ring(size_t bytes);  // Null on failure.

 private:
  wire::SessionPage* session_ = nullptr;
  wire::ProcessHeader* header_ = nullptr;
  char* next_ = nullptr;
  [[maybe_unused]] char* end_ = nullptr;  // Where all rings are mapped at once.
};

}  // namespace tracelens::os
