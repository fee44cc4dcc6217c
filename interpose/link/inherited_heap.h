// The library's side of protocol/inherited_heap.h.
#pragma once

#include "interpose/protocol/records.h"

namespace tracelens {

// Tells the collector where the live maps and the allocator's mappings are listed.
void publish_heap_records();
// In a forked child that has just joined.
void publish_unshared_page();
void withdraw_unshared_page();

// For a call of Group::mapping that an allocator has made.
void note_allocators_mapping(const protocol::CallRecord& call);

}  // namespace tracelens
