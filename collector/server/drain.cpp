#include "collector/server/drain.h"

#include <future>
#include <thread>

#include "base/error.h"
#include "collector/platform/thread.h"

namespace tracelens::server {
namespace {

// The collector's other work waits this long, which is many times what starting a thread takes.
constexpr uint64_t kSpellNs = 4'000'000;
constexpr size_t kMostDrainingThreads = 32;
// In one round. Processes that need what they share more often would spend longer on its lock than a thread saves.
constexpr uint64_t kFewUses = 128;

// Takes every `stride`th process, until none of those is behind.
void drain_share(std::span<LiveProcess* const> busy, size_t stride, const decode::Clock& clock, uint64_t end_ns) {
  for (bool is_behind = true; is_behind && clock.elapsed_ns() < end_ns;) {
    is_behind = false;
    for (size_t at = 0; at < busy.size(); at += stride) is_behind |= busy[at]->drain(clock.now()).is_behind;
  }
}

void drain_side_by_side(std::span<LiveProcess* const> busy, size_t threads, const decode::Clock& clock) {
  const uint64_t end_ns = clock.elapsed_ns() + kSpellNs;
  std::deque<std::packaged_task<void()>> shares;
  for (size_t first = 0; first < threads; ++first) {
    shares.emplace_back([=, &clock] { drain_share(busy.subspan(first), threads, clock, end_ns); });
  }
  size_t started = 1;
  {
    std::deque<platform::Thread> helpers;
    try {
      // Answering a process can take libdw, which needs a large stack.
      for (; started < threads; ++started) helpers.emplace_back(std::ref(shares[started]), size_t{8} << 20);
    } catch (const UserError&) {  // NOLINT(bugprone-empty-catch): the other shares wait for the next round.
    }
    shares.front()();
  }
  // Throws what a share has thrown.
  for (size_t number = 0; number < started; ++number) shares[number].get_future().get();
}

}  // namespace

decode::RingMerger::Progress drain_all(const std::list<std::shared_ptr<LiveProcess>>& processes,
                                       decode::SharedState& shared) {
  const protocol::Ticks horizon = shared.clock.calibrate();
  decode::RingMerger::Progress all;
  std::vector<LiveProcess*> busy;
  for (const auto& process : processes) {
    const uint64_t uses_before = process->state().uses_of_shared;
    const decode::RingMerger::Progress progress = process->drain(horizon);
    all.has_read |= progress.has_read;
    all.is_behind |= progress.is_behind;
    if (progress.is_behind && process->state().uses_of_shared - uses_before < kFewUses) busy.push_back(process.get());
  }
  // With --events, nearly every record would take the lock.
  if (busy.size() < 2 || shared.events) return all;
  static const size_t cores = std::thread::hardware_concurrency();
  const size_t threads = std::min({busy.size(), cores, kMostDrainingThreads});
  if (threads < 2) return all;
  for (LiveProcess* process : busy) process->state().set_beside_others(true);
  drain_side_by_side(busy, threads, shared.clock);
  for (LiveProcess* process : busy) process->state().set_beside_others(false);
  all.has_read = true;
  return all;
}

}  // namespace tracelens::server
