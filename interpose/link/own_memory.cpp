#include "interpose/link/own_memory.h"

#include "interpose/link/link.h"

namespace tracelens {
namespace {

// Ahead of each mapping, so that there is no limit on their number.
struct alignas(4096) Prefix {
  Prefix* next;
  size_t bytes;
};

Prefix* mappings = nullptr;

void announce(const Prefix* mapping, bool is_mapped) {
  const protocol::Word fields[] = {reinterpret_cast<uintptr_t>(mapping), is_mapped ? mapping->bytes : 0};
  send_ahead(protocol::MessageType::own_memory, fields);
}

}  // namespace

void* map_own_memory(size_t bytes) { return map_own_memory(bytes, ProcessLock()); }

void* map_own_memory(size_t bytes, const ProcessLock& /*held*/) {
  auto* mapping = static_cast<Prefix*>(platform::map_private(sizeof(Prefix) + bytes));
  if (mapping == nullptr) return nullptr;
  mapping->next = mappings;
  mapping->bytes = sizeof(Prefix) + bytes;
  mappings = mapping;
  announce(mapping, true);
  return mapping + 1;
}

void unmap_own_memory(void* start) {
  Prefix* mapping = static_cast<Prefix*>(start) - 1;
  const ProcessLock lock;
  Prefix** link = &mappings;
  while (*link != mapping) link = &(*link)->next;
  *link = mapping->next;
  announce(mapping, false);
  platform::unmap(mapping, mapping->bytes);
}

void announce_own_memory() {
  const ProcessLock lock;
  for (const Prefix* mapping = mappings; mapping != nullptr; mapping = mapping->next) announce(mapping, true);
}

AddressRange next_own_memory(uintptr_t address) {
  const ProcessLock lock;
  AddressRange lowest{UINTPTR_MAX, UINTPTR_MAX};
  for (const Prefix* mapping = mappings; mapping != nullptr; mapping = mapping->next) {
    const auto start = reinterpret_cast<uintptr_t>(mapping);
    const uintptr_t end = (start + mapping->bytes + platform::page_size() - 1) & -platform::page_size();
    if (end > address && start < lowest.start) lowest = {start, end};
  }
  return lowest;
}

}  // namespace tracelens
