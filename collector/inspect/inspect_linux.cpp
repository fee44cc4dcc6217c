#include "collector/inspect/inspect.h"

#include "collector/inspect/leak_scan.h"
#include "collector/inspect/rss_split.h"
#include "collector/inspect/standstill.h"

namespace tracelens::inspect {
namespace {

constexpr char kOverBudget[] = "a scan would not fit the collector's budget. Raise --max-memory";

// The collector may share a container's limit with the program, and must not get it killed.
uint64_t room_for_pointers(const stream::Ledger& ledger) {
  constexpr uint64_t kBytesPerBlock = 15;
  const books::BlockTable& table = ledger.heap.blocks();
  const uint64_t needed = table.memory() + table.count() * kBytesPerBlock;
  if (needed > ledger.commons.max_memory) throw Undetermined{kOverBudget};
  return (ledger.commons.max_memory - needed) / sizeof(uint32_t);
}

void answer(const Subject& subject, bool with_leaks, Findings& findings) {
  if (subject.header.stop.cpu != wire::kThisCpu) throw Undetermined{"the process runs under an emulator"};
  const uint64_t most_pointers = room_for_pointers(subject.ledger);
  Memory memory(subject.view, subject.ledger.pid, subject.drain);
  std::optional<Standstill> standstill;
  if (with_leaks && subject.ledger.heap.live_bytes() == 0 && subject.ledger.heap.blocks().count() == 0) {
    findings.leaks.emplace();
  } else if (with_leaks) {
    try {
      standstill.emplace(subject, memory);
    } catch (Undetermined& undetermined) {
      findings.leaks_unknown = std::move(undetermined.reason);
    }
  }

  const Layout layout(memory, subject, standstill.has_value());
  findings.rss = split_rss(memory.usage(), layout);
  if (!standstill) return;
  std::vector<profile::Leak> leaks = find_leaks(subject, memory, layout, standstill->threads(), most_pointers);
  standstill->confirm();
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
