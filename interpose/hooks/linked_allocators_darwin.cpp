// Code is signed there, and is not patched.
#include "interpose/hooks/linked_allocators.h"

namespace tracelens {

void patch_linked_allocators() { keeps_early_mappings = false; }
void keep_early_mapping(const protocol::CallRecord& /*call*/, uintptr_t /*caller*/) {}

}  // namespace tracelens
