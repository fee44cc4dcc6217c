// The two pieces of memory that the collector hands to a process that joins it.
#pragma once

#include <atomic>

#include "interpose/protocol/exit.h"
#include "interpose/protocol/inherited_heap.h"
#include "interpose/protocol/ring.h"
#include "interpose/protocol/sandbox.h"
#include "interpose/protocol/stop.h"

namespace tracelens::protocol {

// One for the whole process tree.
struct SessionPage {
  std::atomic<uint32_t> doorbell;  // 1 while the collector sleeps on this word.
  std::atomic<uint32_t> exits;     // Counts up at each exit. The threads that inspect processes sleep on this word.
  alignas(128) std::atomic<uint32_t> heartbeat;
  std::atomic<uint32_t> stalled_at;        // The heartbeat that some process already waited out, plus one.
  std::atomic<int32_t> children_expected;  // Made, but not yet joined. The collector waits a moment for them.
  std::atomic<uint32_t> children_lost;     // Forked, and could not join.
  char failure[256];                       // Why the collector has given up, for the first process to print.
};

inline constexpr uint64_t kHeaderMagic = 0x736e656c65637274;

// Why a process no longer writes its rings.
enum class Abandoned : uint32_t { no, no_collector, no_memory, no_clock };

// The first page of a process's own memory. Its rings follow, each a RingControl and its words, and a page longer than
// those.
struct ProcessHeader {
  uint64_t magic;
  std::atomic<uint32_t> ring_count;
  std::atomic<uint32_t> paused;
  std::atomic<uint32_t> closed;  // The collector no longer reads these rings.
  std::atomic<Abandoned> abandoned;
  alignas(128) std::atomic<uint64_t> lost_events;
  std::atomic<uint64_t> verified_stacks;
  std::atomic<uint64_t> waited_ns;  // For room in a ring, by all threads together.
  HeapBoard heap;
  StopBoard stop;
  ExitBoard exit;
  CrashBoard crash;
  SandboxBoard sandbox;
  char complaint[512];  // For the process to print, if its profile could not be written.
};

// Modules are announced in a ring of their own, which is read before the others: any thread may use one next.
inline constexpr uint32_t kModuleRing = 0;
inline constexpr uint32_t kMaxRings = 65536;

// Most programs do their work in their first few threads, where a longer ring rides out the collector's naps.
inline constexpr uint32_t kLargeRings = 4;
inline constexpr size_t kLargeRingBytes = size_t{1024} << 10;
inline constexpr size_t kSmallRingBytes = size_t{128} << 10;

constexpr size_t ring_bytes(uint32_t ring) {
  return ring != kModuleRing && ring < kLargeRings ? kLargeRingBytes : kSmallRingBytes;
}

constexpr size_t ring_offset(uint32_t ring, size_t page) {
  const size_t large = ring == 0 ? 0 : (ring < kLargeRings ? ring : kLargeRings) - 1;
  return page + ring * (page + kSmallRingBytes) + large * (kLargeRingBytes - kSmallRingBytes);
}

// The words follow the control at once, so that a thread with few events touches one page.
inline Ring ring_at(void* mapping, uint32_t ring) {
  return {static_cast<RingControl*>(mapping), reinterpret_cast<Word*>(static_cast<RingControl*>(mapping) + 1),
          ring_bytes(ring) / sizeof(Word) - 1};
}

}  // namespace tracelens::protocol
