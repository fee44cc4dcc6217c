#include "interpose/link/state.h"

#include "interpose/protocol/sleep.h"

namespace tracelens {

constinit WipedOnForkState wiped_on_fork{};
constinit InheritedState inherited{};

namespace {

enum LockState : uint32_t { unlocked, locked, contended };

}  // namespace

ProcessLock::ProcessLock() {
  uint32_t expected = unlocked;
  if (wiped_on_fork.lock.compare_exchange_strong(expected, locked, std::memory_order_acquire)) return;
  const platform::ErrnoKeeper keeper;
  // With a limit, as a sandbox may keep the holder from waking us.
  constexpr uint64_t kNapNs = 10'000'000;
  while (wiped_on_fork.lock.exchange(contended, std::memory_order_acquire) != unlocked) {
    protocol::sleep_on(wiped_on_fork.lock, contended, kNapNs);
  }
}

ProcessLock::~ProcessLock() {
  if (wiped_on_fork.lock.exchange(unlocked, std::memory_order_release) != contended) return;
  const platform::ErrnoKeeper keeper;
  protocol::wake(wiped_on_fork.lock);
}

}  // namespace tracelens
