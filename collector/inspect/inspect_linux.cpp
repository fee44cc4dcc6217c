#include "collector/inspect/inspect.h"

#include "collector/inspect/leak_scan.h"
#include "collector/inspect/rss_split.h"
#include "collector/inspect/standstill.h"

namespace tracelens::inspect {
namespace {

bool has_live_blocks(const books::HeapBooks& heap) {
  return heap.live_bytes() != 0 || !list_blocks(heap.blocks()).empty();
}

// The collector may share a container's limit with the program, and must not get it killed.
bool fits_budget(const stream::Ledger& ledger) {
  constexpr uint64_t kBytesPerBlock = 40;
  const books::BlockTable& table = ledger.heap.blocks();
  const uint64_t room = ledger.commons.max_memory - std::min<uint64_t>(ledger.commons.max_memory, table.memory());
  // A block takes a word or more of the table, so most need no counting.
  if (table.memory() / sizeof(uint64_t) * kBytesPerBlock <= room) return true;
  uint64_t count = 0;
  table.for_each([&](uint64_t /*address*/, const books::Block& /*block*/) { ++count; });
  return count * kBytesPerBlock <= room;
}

void answer(const Subject& subject, bool with_leaks, Findings& findings) {
  if (subject.header.stop.cpu != wire::kThisCpu) throw Undetermined{"the process runs under an emulator"};
  if (!fits_budget(subject.ledger))
    throw Undetermined{"a scan would not fit the collector's budget. Raise --max-memory"};
  Memory memory(subject.view, subject.ledger.pid, subject.drain);
  std::optional<Standstill> standstill;
  if (with_leaks && !has_live_blocks(subject.ledger.heap)) {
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
  std::vector<profile::Leak> leaks = find_leaks(memory, layout, standstill->threads(), subject.streams);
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
  } catch (const std::bad_alloc&) {
    if (!findings.leaks) findings.leaks_unknown = "the collector had too little memory for the scan";
  }
  return findings;
}

}  // namespace tracelens::inspect
