// Looks into processes on threads of their own, so that one process's scan holds up no other.
//
// The main thread and a worker take turns with a process's ProcessState:
//   1. The worker stops the process's threads, while the main thread goes on draining its rings.
//   2. The main thread drains them a last time, and lends the state. Until it is back, it only reads it.
//   3. The worker scans, and leaves its findings.
#pragma once

#include <condition_variable>
#include <future>
#include <list>
#include <mutex>

#include "collector/inspect/inspect.h"
#include "collector/platform/thread.h"

namespace tracelens::inspect {

// The looks into one process, one at a time. All but run() is for the main thread.
class Inspection {
 public:
  enum class Stage : uint8_t { idle, requested, stopping, wants_state, scanning, done };

  // `page` has the words on which the main thread and the workers sleep.
  Inspection(Subject subject, protocol::SessionPage& page);

  Stage stage() const { return stage_; }
  // From `wants_state` on.
  bool is_at_exit() const { return is_at_exit_; }

  // When idle, for a snapshot. An exit needs no request. False if that has come first.
  bool request(bool stops_threads, GcWalk gc_walk = GcWalk::none);
  // These two are for when no worker has the state. See Subject::budget.
  void set_budget(uint64_t bytes) { subject_.budget = bytes; }
  // Threads that were stopped for this snapshot stay so until the result is destroyed, or for half a minute.
  std::shared_ptr<std::promise<void>> hold();
  // Without room, a GC heap is not walked either.
  void lend_state(Depth depth, bool has_room = true);
  // The worker gives up as soon as it can.
  void cancel();
  // Likewise, and returns when the state is no longer in use.
  void cancel_and_wait();
  // When done. It is then idle again.
  Findings take_findings();

 private:
  friend class Inspector;
  bool claim();
  void run(const std::function<Findings(const std::function<Findings()>&)>& within_budget);
  void advance(Stage stage);

  Subject subject_;
  protocol::SessionPage& page_;
  std::atomic<Stage> stage_ = Stage::idle;
  std::atomic<bool> is_cancelled_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stops_threads_ = false;
  GcWalk gc_walk_ = GcWalk::none;
  bool has_room_ = true;
  bool is_at_exit_ = false;
  Depth depth_ = Depth::nothing;
  Findings findings_;
  std::future<void> release_;
  std::atomic<bool> is_holding_ = false;
};

class Inspector {
 public:
  // Scans that run at once take about `max_memory` at most. Throws UserError.
  Inspector(protocol::SessionPage& page, uint64_t max_memory);
  ~Inspector();

  // For as long as anyone else holds it.
  void watch(const std::shared_ptr<Inspection>& inspection);

 private:
  void work();
  std::shared_ptr<Inspection> claim_one();
  void add_worker();
  Findings within_budget(const Inspection& inspection, const std::function<Findings()>& scan);

  protocol::SessionPage& page_;
  const uint64_t max_memory_;
  std::mutex mutex_;
  std::condition_variable scan_ended_;
  std::condition_variable needed_;
  std::list<std::weak_ptr<Inspection>> inspections_;
  size_t idle_workers_ = 1;
  size_t resting_workers_ = 0;
  size_t recalled_workers_ = 0;
  uint64_t scanning_bytes_ = 0;
  bool is_closing_ = false;
  std::list<platform::Thread> workers_;
};

}  // namespace tracelens::inspect
