// The checks that an allocator must pass before any of it is patched. Each throws Unsafe.
#pragma once

#include "collector/patch/linked_allocator.h"
#include "collector/patch/plan.h"

namespace tracelens::patch {

// The program runs as before: nothing jumps into the bytes that are replaced, and they can run elsewhere.
std::vector<Displacement> displace_entries(const LinkedAllocator& allocator, ModuleCode& code);

// The program will not notice the patches: nothing in the module seems to read the code that they are in.
void check_for_self_checks(const std::vector<Displacement>& patches, const ModuleNames& names, ModuleCode& code);

// The hooks see every block: no code outside the allocator has a copy of an entry point, or a way past it.
void check_for_bypasses(const LinkedAllocator& allocator, const ModuleNames& names, ModuleCode& code);

}  // namespace tracelens::patch
