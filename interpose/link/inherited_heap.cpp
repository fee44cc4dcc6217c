#include "interpose/link/inherited_heap.h"

#include <algorithm>

#include "interpose/link/own_memory.h"
#include "interpose/link/state.h"

namespace tracelens {
namespace {

using protocol::AllocatorMapping;

// A fork or a scan may see this at any moment. It may then lack a range, but never has one too many.
constinit AllocatorMapping allocator_mappings[protocol::kAllocatorMappings] = {};

AddressRange take_range(AllocatorMapping& entry) { return {entry.start, entry.start + entry.bytes.exchange(0)}; }

void add_range(AddressRange range) {
  if (range.start >= range.end) return;
  AllocatorMapping* unused = nullptr;
  for (AllocatorMapping& entry : allocator_mappings) {
    if (entry.bytes != 0 && entry.start <= range.end && entry.start + entry.bytes >= range.start) {
      const AddressRange neighbour = take_range(entry);
      range = {std::min(range.start, neighbour.start), std::max(range.end, neighbour.end)};
    }
    if (entry.bytes == 0 && unused == nullptr) unused = &entry;
  }
  if (unused == nullptr) return;
  unused->start = range.start;
  unused->bytes = range.end - range.start;
}

void remove_range(AddressRange range) {
  for (AllocatorMapping& entry : allocator_mappings) {
    if (entry.bytes == 0 || entry.start >= range.end || entry.start + entry.bytes <= range.start) continue;
    const AddressRange whole = take_range(entry);
    add_range({whole.start, range.start});
    add_range({range.end, whole.end});
  }
}

AddressRange pages_from(uintptr_t start, size_t bytes) {
  return {start, (start + bytes + platform::page_size() - 1) & -platform::page_size()};
}

}  // namespace

void publish_heap_records() {
  protocol::HeapBoard& board = inherited.shared.header().heap;
  (inherited.allocator_is_foreign ? board.foreign_live_map : board.glibc_live_map) = inherited.live.address();
  board.other_live_map = inherited.other_live.address();
  board.allocator_mappings = reinterpret_cast<uintptr_t>(allocator_mappings);
  board.bootstrap_heap = reinterpret_cast<uintptr_t>(inherited.bootstrap_heap);
}

void publish_unshared_page() {
  // The start of the mapping shares a page with a record that descendants change.
  auto* start = static_cast<volatile char*>(map_own_memory(platform::page_size()));
  if (start == nullptr) return;
  volatile char* last = start + platform::page_size() - 1;
  *last = 1;
  inherited.shared.header().heap.unshared_page = reinterpret_cast<uintptr_t>(last);
}

void withdraw_unshared_page() { inherited.shared.header().heap.unshared_page = 0; }

void note_allocators_mapping(const protocol::CallRecord& call) {
  using protocol::Function;
  const auto function = static_cast<Function>(call.function);
  const bool maps = function == Function::mmap || function == Function::mmap64;
  if (call.error != 0 || !(maps || function == Function::munmap || function == Function::mremap)) return;
  const platform::ErrnoKeeper keeper;
  const ProcessLock lock;
  if (maps) return add_range(pages_from(call.result, call.arguments[1]));
  remove_range(pages_from(call.arguments[0], call.arguments[1]));
  if (function == Function::mremap) add_range(pages_from(call.result, call.arguments[2]));
}

}  // namespace tracelens
