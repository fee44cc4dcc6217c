#include "collector/inspect/gc_capture.h"

#include <thread>

#include "collector/inspect/gc_roots.h"
#include "collector/inspect/thread_list.h"
#include "collector/symbols/dotnet/runtime.h"

namespace tracelens::inspect {
namespace {

constexpr std::chrono::milliseconds kPauseForGc(10);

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
    if (!dotnet_of(subject)->diagnostics().collect_garbage(subject.meanwhile)) return;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    while (!look_at_gc_heap(subject).finalizer_queues.empty() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(kPauseForGc);
  } catch (const Undetermined&) {
    // The process has ended, which the steps after this one report.
    return;
  }
}

void stop_between_collections(const Subject& subject, std::chrono::milliseconds patience,
                              std::optional<StopTheWorld>& stop) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  try {
    while (!stop->failure() && std::chrono::steady_clock::now() < deadline) {
      if (const GcHeap heap = look_at_gc_heap(subject); !heap.is_found || !heap.regions.empty()) return;
      stop.reset();
      std::this_thread::sleep_for(kPauseForGc);
      stop.emplace(subject, false);
    }
  } catch (const Undetermined&) {
    // Likewise.
    return;
  }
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
