#include "collector/inspect/inspect.h"

#include "collector/inspect/default_suppressions.h"
#include "collector/inspect/leak_scan.h"
#include "collector/inspect/rss_split.h"
#include "collector/inspect/stop_the_world.h"

namespace tracelens::inspect {
namespace {

constexpr char kOverBudget[] = "a scan would not fit the collector's budget. Raise --max-memory";

// The collector may share a container's limit with the program, and must not get it killed.
uint64_t room_for_pointers(const decode::ProcessState& state) {
  constexpr uint64_t kBytesPerBlock = 15;
  const track::BlockTable& table = state.heap.blocks();
  const uint64_t needed = table.memory() + table.count() * kBytesPerBlock;
  if (needed > state.shared.max_memory) throw Undetermined{kOverBudget};
  return (state.shared.max_memory - needed) / sizeof(uint32_t);
}

void answer(const Subject& subject, bool with_leaks, Findings& findings) {
  if (subject.header.stop.cpu != protocol::kThisCpu) throw Undetermined{"the process runs under an emulator"};
  const uint64_t most_pointers = room_for_pointers(subject.state);
  Memory memory(subject.view, subject.state.pid, subject.drain);
  std::optional<StopTheWorld> stopped;
  if (with_leaks && subject.state.heap.live_bytes() == 0 && subject.state.heap.blocks().count() == 0) {
    findings.leaks.emplace();
  } else if (with_leaks) {
    try {
      stopped.emplace(subject, memory);
    } catch (Undetermined& undetermined) {
      findings.leaks_unknown = std::move(undetermined.reason);
    }
  }

  const Layout layout(memory, subject, stopped.has_value());
  findings.rss = split_rss(memory.usage(), layout);
  if (!stopped) return;
  Leaks leaks = find_leaks(subject, memory, layout, stopped->threads(), most_pointers);
  stopped->confirm();
  if (!leaks.by_site.empty()) findings.suppressions = read_default_suppressions(subject, memory);
  findings.leaks = std::move(leaks);
}

}  // namespace

Findings inspect(const Subject& subject, bool with_leaks) {
  Findings findings;
  try {
    answer(subject, with_leaks, findings);
  } catch (Undetermined& undetermined) {
    if (!findings.leaks) findings.leaks_unknown = std::move(undetermined.reason);
  } catch (const std::length_error&) {
    findings.leaks_unknown = kOverBudget;
  } catch (const std::bad_alloc&) {
    if (!findings.leaks) findings.leaks_unknown = "the collector had too little memory for the scan";
  }
  return findings;
}

}  // namespace tracelens::inspect
