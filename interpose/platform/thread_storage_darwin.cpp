#include <pthread.h>

#include <atomic>
#include <cstring>

#include "interpose/platform/platform.h"
#include "interpose/platform/thread_storage.h"

namespace tracelens::platform {
namespace {

// A slot belongs to a pthread_t, which is an address that a later thread gets again. So none is ever given back, and
// a thread finds its own even after the system has cleared its keys, while it still frees memory.
struct Slot {
  alignas(16) char bytes[kThreadBytes];
  std::atomic<pthread_t> owner;
  uint64_t thread_id;
};

constexpr size_t kSlots = 65521;  // A prime, and several times the number of threads that a process may have.
Slot slots[kSlots];
pthread_key_t key;
bool has_key = false;

Slot& claim_slot() {
  const pthread_t self = pthread_self();
  size_t number = uintptr_t(self) % kSlots;
  for (size_t tries = 0; tries < kSlots; ++tries, number = (number + 1) % kSlots) {
    pthread_t owner = nullptr;
    if (slots[number].owner.compare_exchange_strong(owner, self) || owner == self) break;
  }
  Slot& slot = slots[number];
  uint64_t thread_id = 0;
  pthread_threadid_np(self, &thread_id);
  if (slot.thread_id != thread_id) memset(slot.bytes, 0, sizeof slot.bytes);
  slot.thread_id = thread_id;
  return slot;
}

}  // namespace

void* thread_bytes() {
  // The first call is from the library's constructor, before any hook is active.
  if (!has_key) has_key = pthread_key_create(&key, nullptr) == 0;
  if (void* bytes = pthread_getspecific(key)) return bytes;
  const SignalsBlocked blocked;
  void* bytes = claim_slot().bytes;
  pthread_setspecific(key, bytes);
  return bytes;
}

}  // namespace tracelens::platform
