#include "collector/inspect/inspect.h"

#include "collector/inspect/changed_pages.h"
#include "collector/inspect/default_suppressions.h"
#include "collector/inspect/dotnet_rss.h"
#include "collector/inspect/graph_capture.h"
#include "collector/inspect/leak_scan.h"
#include "collector/inspect/pool_blocks.h"
#include "collector/inspect/rss_split.h"
#include "collector/inspect/thread_stacks.h"

namespace tracelens::inspect {
namespace {

constexpr char kOverBudget[] = "a scan would not fit the collector's budget. Raise --max-memory";

// The collector may share a container's limit with the program, and must not get it killed.
uint64_t room_for_pointers(const Subject& subject) {
  constexpr uint64_t kBytesPerBlock = 15;
  const uint64_t budget = subject.budget != 0 ? subject.budget : subject.state.shared.max_memory;
  const track::BlockTable& table = subject.state.heap.blocks();
  const uint64_t needed = subject.state.heap.block_memory() + table.count() * kBytesPerBlock;
  if (needed > budget) throw Undetermined{kOverBudget};
  return (budget - needed) / sizeof(uint32_t);
}

void accept(Leaks leaks, const Subject& subject, Memory& memory, const std::vector<Thread>& threads,
            Findings& findings) {
  memory.confirm(threads.front().descriptor);
  if (!leaks.by_site.empty()) findings.suppressions = read_default_suppressions(subject, memory);
  findings.leaks = std::move(leaks);
}

void answer(const Subject& subject, Depth depth, const std::vector<Thread>* threads, Findings& findings) {
  if (subject.header.stop.cpu != protocol::kThisCpu) throw Undetermined{"the process runs under an emulator"};
  uint64_t most_pointers = room_for_pointers(subject);
  Memory memory(subject.view, subject.pid, subject.meanwhile);
  const bool with_leaks = depth >= Depth::leaks;
  const bool is_empty = subject.state.heap.live_bytes() == 0 && subject.state.heap.blocks().count() == 0;
  if (with_leaks && is_empty) findings.leaks.emplace();
  const bool scans = with_leaks && !is_empty && threads != nullptr;

  // A child that only exits must not wait for its parent's whole heap to be read.
  constexpr uint64_t kQuickToRead = uint64_t{8} << 20;
  if (subject.state.inherits_blocks && subject.state.exit && memory.usage().anonymous_bytes >= kQuickToRead) {
    if (!scans) return;
    if (std::optional<Leaks> leaks = find_leaks_in_changed_pages(subject, memory, *threads, most_pointers)) {
      return accept(std::move(*leaks), subject, memory, *threads, findings);
    }
  }

  Layout layout(memory, subject, scans);
  layout.add_unrecorded_parts(memory, subject);
  findings.rss = split_rss(memory.usage(), layout);
  findings.thread_stacks = find_thread_stacks(memory, layout, subject.state.heap);
  if (findings.rss) findings.gc_heap = split_dotnet_rss(subject, memory, layout, *findings.rss);
  if (!scans) return;
  findings.reads_free_space = subject.state.has_older_blocks && !layout.allocator_is_glibcs && layout.allocator.empty();
  add_pool_blocks(layout, memory, subject.state);
  std::shared_ptr<HeapGraph> graph;
  if (depth == Depth::holders) {
    // A pointer takes twice as much in the graph as in the scan, so the graph gets two thirds of the room.
    most_pointers /= 3;
    graph = begin_graph(memory, layout, *threads, most_pointers * sizeof(HeapGraph::Pointer));
  }
  Leaks leaks = find_leaks(subject, memory, layout, *threads, most_pointers, graph.get());
  accept(std::move(leaks), subject, memory, *threads, findings);
  if (graph) graph->blocks = std::move(layout.blocks);
  findings.graph = std::move(graph);
}

}  // namespace

Findings inspect(const Subject& subject, Depth depth, const std::vector<Thread>* threads) {
  Findings findings;
  try {
    answer(subject, depth, threads, findings);
  } catch (const Undetermined& undetermined) {
    if (!findings.leaks) findings.give_up(undetermined);
  } catch (const std::length_error&) {
    findings.leaks_unknown = kOverBudget;
  } catch (const std::bad_alloc&) {
    if (!findings.leaks) findings.leaks_unknown = "the collector had too little memory for the scan";
  }
  return findings;
}

}  // namespace tracelens::inspect
