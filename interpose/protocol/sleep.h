// Sleeping on a word of memory that two processes share:
//   void sleep_on(std::atomic<uint32_t>& word, uint32_t expected, uint64_t timeout_ns);  // May return early.
//   void wake(std::atomic<uint32_t>& word);
#pragma once

#include "interpose/protocol/shared_memory.h"

#if defined(__linux__)
#include "interpose/protocol/sleep_linux.h"
#else
#include "interpose/protocol/sleep_darwin.h"
#endif

namespace tracelens::protocol {

// Wakes the collector if it sleeps. It sets the word before its last look for work.
inline void ring_doorbell(SessionPage& page) {
  if (page.doorbell.exchange(0) != 0) wake(page.doorbell);
}

// Wakes the threads that inspect processes.
inline void announce_exit(SessionPage& page) {
  ++page.exits;
  wake(page.exits);
}

}  // namespace tracelens::protocol
