#include "collector/inspect/inspector.h"

#include "base/error.h"
#include "collector/inspect/gc_capture.h"
#include "collector/inspect/stop_the_world.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::inspect {

using namespace std::chrono_literals;

Inspection::Inspection(Subject subject, protocol::SessionPage& page) : subject_(std::move(subject)), page_(page) {
  subject_.meanwhile = [this] {
    if (is_cancelled_) throw Undetermined{"the process ended while it was being scanned"};
  };
}

bool Inspection::request(bool stops_threads, GcWalk gc_walk) {
  {
    const std::lock_guard lock(mutex_);
    if (stage_ != Stage::idle || is_at_exit_ || is_holding_) return false;
    stops_threads_ = stops_threads || gc_walk != GcWalk::none;
    gc_walk_ = gc_walk;
    stage_ = Stage::requested;
  }
  protocol::announce_exit(page_);
  return true;
}

std::shared_ptr<std::promise<void>> Inspection::hold() {
  auto promise = std::make_shared<std::promise<void>>();
  release_ = promise->get_future();
  return promise;
}

void Inspection::lend_state(Depth depth, bool has_room) {
  has_room_ = has_room;
  depth_ = depth;
  advance(Stage::scanning);
}

void Inspection::cancel() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
  changed_.notify_all();
}

void Inspection::cancel_and_wait() {
  cancel();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return stage_ != Stage::scanning; });
}

Findings Inspection::take_findings() {
  Findings findings = std::move(findings_);
  advance(Stage::idle);
  return findings;
}

void Inspection::advance(Stage stage) {
  const std::lock_guard lock(mutex_);
  stage_ = stage;
  changed_.notify_all();
}

bool Inspection::claim() {
  if (is_holding_) return false;
  if (stage_ != Stage::requested && !subject_.header.exit.is_waiting()) return false;
  const std::lock_guard lock(mutex_);
  if (stage_ == Stage::idle && !is_at_exit_) {
    is_at_exit_ = stops_threads_ = true;
  } else if (stage_ != Stage::requested) {
    return false;
  }
  stage_ = Stage::stopping;
  return true;
}

void Inspection::run(const std::function<Findings(const std::function<Findings()>&)>& within_budget) {
  std::optional<StopTheWorld> stop;
  const GcWalk gc_walk = std::exchange(gc_walk_, GcWalk::none);
  if (gc_walk == GcWalk::after_collection) collect_managed_garbage(subject_);
  const bool is_amid_collection =
      stops_threads_ && !stop_between_collections(subject_, is_at_exit_, gc_walk == GcWalk::at_once, stop);
  advance(Stage::wants_state);
  protocol::ring_doorbell(page_);
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stage_ == Stage::scanning || is_cancelled_; });
    if (stage_ != Stage::scanning) return;
  }

  findings_ = {};
  const bool is_stopped = stop && !stop->failure();
  if (depth_ != Depth::nothing) {
    findings_ = within_budget([&] { return inspect(subject_, depth_, is_stopped ? &stop->threads() : nullptr); });
  }
  findings_.reads_dead_objects = is_amid_collection;
  if (gc_walk != GcWalk::none) findings_.gc_graph = capture_gc_heap(subject_, *stop, has_room_);
  if (is_stopped && !stop->has_held()) {
    findings_.give_up({"the collector was held up, and the process went on during the scan"});
  } else if (stop && stop->failure() && !findings_.leaks) {
    findings_.give_up(*stop->failure());
  }
  const std::future<void> release = std::move(release_);
  const bool holds = release.valid() && is_stopped;
  is_holding_ = holds;
  // For an exit, that waits for the process's end, and so for the answer.
  if (!holds && (!is_at_exit_ || subject_.header.exit.kind == protocol::Exit::thread)) stop.reset();
  if (findings_.graph) complete_graph(subject_, *findings_.graph);
  advance(Stage::done);
  protocol::ring_doorbell(page_);
  if (!holds) return;
  release.wait_for(30s);
  stop.reset();
  is_holding_ = false;
}

Inspector::Inspector(protocol::SessionPage& page, uint64_t max_memory) : page_(page), max_memory_(max_memory) {
  const std::lock_guard lock(mutex_);
  workers_.emplace_back([this] { work(); });
}

Inspector::~Inspector() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
    needed_.notify_all();
  }
  protocol::announce_exit(page_);
  workers_.clear();
}

void Inspector::watch(const std::shared_ptr<Inspection>& inspection) {
  const std::lock_guard lock(mutex_);
  inspections_.push_back(inspection);
}

// The caller holds the mutex.
std::shared_ptr<Inspection> Inspector::claim_one() {
  std::erase_if(inspections_, [](const auto& each) { return each.expired(); });
  for (const auto& each : inspections_) {
    if (std::shared_ptr<Inspection> inspection = each.lock(); inspection && inspection->claim()) return inspection;
  }
  return nullptr;
}

void Inspector::work() {
  constexpr uint64_t kNapNs = 1'000'000'000;
  constexpr size_t kMostIdle = 2;
  for (std::unique_lock lock(mutex_); !is_closing_;) {
    const uint32_t exits = page_.exits;
    std::shared_ptr<Inspection> inspection = claim_one();
    if (!inspection && idle_workers_ > kMostIdle) {
      // Each exit wakes every worker that sleeps on the page, so those left from a busy moment wait elsewhere.
      --idle_workers_;
      ++resting_workers_;
      needed_.wait(lock, [&] { return is_closing_ || recalled_workers_ > 0; });
      --recalled_workers_;
      continue;
    }
    if (!inspection) {
      lock.unlock();
      protocol::sleep_on(page_.exits, exits, kNapNs);
      lock.lock();
      continue;
    }
    if (--idle_workers_ == 0) add_worker();
    lock.unlock();
    inspection->run([&](const std::function<Findings()>& scan) { return within_budget(*inspection, scan); });
    inspection.reset();
    lock.lock();
    ++idle_workers_;
  }
}

// The caller holds the mutex.
void Inspector::add_worker() {
  if (resting_workers_ > 0) {
    --resting_workers_;
    ++recalled_workers_;
    needed_.notify_one();
  } else {
    try {
      workers_.emplace_back([this] { work(); });
    } catch (const UserError&) {
      // The next process then waits for a worker that is busy now.
      return;
    }
  }
  ++idle_workers_;
}

// A scan takes a word or two for each block, inherited ones included, and a block takes four or more in its process.
Findings Inspector::within_budget(const Inspection& inspection, const std::function<Findings()>& scan) {
  const uint64_t bytes = inspection.subject_.view.status().rss_bytes / 2;
  const bool is_small = bytes < max_memory_ / 64;
  {
    std::unique_lock lock(mutex_);
    while (!is_small && scanning_bytes_ != 0 && scanning_bytes_ + bytes > max_memory_) {
      if (inspection.is_cancelled_) return {};
      scan_ended_.wait_for(lock, 10ms);
    }
    scanning_bytes_ += bytes;
  }
  Findings findings = scan();
  const std::lock_guard lock(mutex_);
  scanning_bytes_ -= bytes;
  scan_ended_.notify_all();
  return findings;
}

}  // namespace tracelens::inspect
