#pragma once

#include <cstdint>

#include "interpose/unwind/cpu.h"
#include "interpose/unwind/rule_cache.h"
#include "interpose/unwind/stack_memory.h"

namespace tracelens::unwind {

// The slow walk, with as many registers as it takes, for stacks that hold a signal frame or another complex rule.
// Stores return addresses from `first` outwards, and returns how many. An instruction that a signal interrupted is
// stored plus one, so that it reads like a return address.
uint32_t walk_fully(const Cursor& first, RuleCache& rules, const ThreadStack& stack, uintptr_t* addresses,
                    uint32_t most);

// Turns a frame's registers into its caller's. False where no table describes it, or a signal entered it.
bool step_out(cpu::Registers& registers);

}  // namespace tracelens::unwind
