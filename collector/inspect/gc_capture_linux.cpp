#include "collector/inspect/gc_capture.h"

#include <thread>

#include "collector/inspect/gc_roots.h"
#include "collector/inspect/thread_list.h"
#include "collector/symbols/dotnet/runtime.h"

namespace tracelens::inspect {
namespace {

using namespace std::chrono_literals;
using GcClock = std::chrono::steady_clock;

// Returns whether the wait has ended before the deadline.
bool wait_while(const Subject& subject, GcClock::time_point deadline, GcClock::duration pause,
                const std::function<bool()>& goes_on) {
  for (; goes_on(); subject.meanwhile()) {
    if (GcClock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

GcClock::duration patience_with_gc(const Subject& subject, bool is_at_exit, bool is_urgent) {
  if (!is_at_exit) return is_urgent ? 100ms : 5s;
  // The scan needs the rest of the time.
  const std::chrono::nanoseconds limit(subject.state.shared.settings.exit_wait_ns);
  return limit == 0s ? 30s : limit / 5 * 2;
}

// Whether a process that may be running is in the middle of a collection. Never, unless it is .NET.
class CollectionWatch {
 public:
  explicit CollectionWatch(const Subject& subject) {
    if (dotnet_of(subject) == nullptr) return;
    try {
      memory_.emplace(subject.view, subject.pid, [] {});
      phase_ = find_gc_phase(*memory_, globals_of_coreclr(memory_->regions()));
    } catch (const Undetermined&) {
      // The process has ended, which the steps after this one report.
      memory_.reset();
    }
  }

  bool is_collecting() {
    try {
      return memory_ && phase_.is_moving_or_sweeping(*memory_);
    } catch (const Undetermined&) {
      return false;
    }
  }
  // In a forked child, the collection has no thread to finish it.
  bool can_end() const { return memory_ && memory_->usage().threads > 1; }

 private:
  std::optional<Memory> memory_;
  GcPhase phase_;
};

GcHeap look_at_gc_heap(const Subject& subject) {
  Memory memory(subject.view, subject.pid, subject.meanwhile);
  return find_gc_heap(memory, globals_of_coreclr(memory.regions()));
}

uint64_t room_for_objects(const Subject& subject) {
  constexpr uint64_t kBytesForMetadata = 16 << 20;
  const uint64_t budget = subject.budget != 0 ? subject.budget : subject.state.shared.max_memory;
  return (budget - std::min(budget, subject.state.heap.blocks().memory() + kBytesForMetadata)) / 2;
}

void read_gc_heap(const Subject& subject, const StopTheWorld& stop, uint64_t room, GcGraph& graph) {
  if (stop.failure()) throw Undetermined(*stop.failure());
  if (room == 0) throw Undetermined{"the collector had no room to read them"};
  const GcHeap heap = look_at_gc_heap(subject);
  std::optional<jit::dotnet::RuntimeTypes> types = graph.runtime->dotnet()->types();
  if (!types || !heap.is_found)
    throw Undetermined{"the GC heap can be read only in .NET 8, 9 and 10, once it has started"};
  if (heap.regions.empty()) throw Undetermined{"the GC was collecting all the time. Take another snapshot"};
  Memory memory(subject.view, subject.pid, subject.meanwhile);
  const HiddenReferences hidden = read_gc_roots(memory, heap, *types, stop.threads(), graph);
  read_gc_objects(memory, heap, *types, hidden, room, graph);
  memory.confirm(stop.threads().front().descriptor);
  if (!stop.has_held()) throw Undetermined{"the collector was held up, and the process went on meanwhile"};
  graph.origins = subject.state.managed_origins;
}

}  // namespace

void collect_managed_garbage(const Subject& subject) {
  try {
    // A suspended process would collect when it goes on, for nobody.
    if (ThreadList(subject.view, subject.pid).is_suspended()) return;
    jit::dotnet::Runtime& runtime = *dotnet_of(subject);
    const uint64_t began_ns = protocol::monotonic_ns();
    if (!runtime.diagnostics().collect_garbage(subject.meanwhile)) return;
    const GcClock::time_point ended = GcClock::now();
    wait_while(subject, ended + 500ms, 10ms, [&] { return !look_at_gc_heap(subject).finalizer_queues.empty(); });
    // The latest samples name the lines that made the newest objects. The collection's own events come after them.
    wait_while(subject, ended + 3s, 2ms, [&] { return runtime.awaits_events_from(began_ns); });
  } catch (const Undetermined&) {
    // The process has ended, which the steps after this one report.
    return;
  }
}

bool stop_between_collections(const Subject& subject, bool is_at_exit, bool is_urgent,
                              std::optional<StopTheWorld>& stop) {
  const GcClock::time_point deadline = GcClock::now() + patience_with_gc(subject, is_at_exit, is_urgent);
  CollectionWatch watch(subject);
  bool has_time = watch.can_end();
  do {
    stop.reset();
    try {
      has_time = has_time && wait_while(subject, deadline, 500us, [&] { return watch.is_collecting(); }) &&
                 GcClock::now() < deadline;
    } catch (const Undetermined&) {
      has_time = false;
    }
    // The next collection can begin before the last thread has stopped.
    stop.emplace(subject, is_at_exit, [&] { return has_time && watch.is_collecting(); });
  } while (stop->is_called_off());
  return !watch.is_collecting();
}

std::shared_ptr<GcGraph> capture_gc_heap(const Subject& subject, const StopTheWorld& stop, bool has_room) {
  auto graph = std::make_shared<GcGraph>();
  graph->runtime = subject.state.space.runtime();
  try {
    read_gc_heap(subject, stop, has_room ? room_for_objects(subject) : 0, *graph);
  } catch (const Undetermined& undetermined) {
    *graph = {.failure = undetermined.reason};
  } catch (const std::bad_alloc&) {
    *graph = {.failure = "the collector had too little memory"};
  }
  return graph;
}

}  // namespace tracelens::inspect
