// A walk along frame pointers skips the caller of two kinds of .NET method: a small optimised one, which sets up none,
// and one whose loop was replaced while it ran, which fakes one. The runtime describes every prologue in the format of
// Windows, also on Linux, so the size of such a frame is read there.
#include <atomic>
#include <iterator>

#include "interpose/runtimes/dotnet/managed.h"
#include "interpose/runtimes/dotnet/managed_code.h"

namespace tracelens::dotnet {
namespace {

using unwind::Rule;

constexpr uint8_t kPushRbpInstruction = 0x55;
constexpr unsigned kRbp = 5;

enum class Operation : uint8_t { push, allocate_large, allocate_small, set_frame_register, store };

struct UnwindHeader {
  uint8_t version_and_flags;
  uint8_t prologue_bytes;
  uint8_t slots;
  uint8_t frame_register;
};

struct UnwindSlot {
  uint8_t position;  // In the prologue, of the end of the instruction.
  Operation operation : 4;
  uint8_t operand : 4;
};

Rule rule_from_prologue(const ManagedFunction& function, uintptr_t address) {
  UnwindHeader header;
  UnwindSlot slots[UINT8_MAX + 2] = {};
  if (!copy_from(function.unwind_info, header) || header.frame_register != 0 ||
      address - function.start < header.prologue_bytes ||
      !copy_from(function.unwind_info + sizeof header, slots, header.slots * sizeof *slots)) {
    return unwind::kFramePointerRule;
  }

  // The slots undo the prologue, from its end to its start.
  uintptr_t size = 0;
  uintptr_t saved_rbp_end = 0;
  for (const UnwindSlot* slot = slots; slot < slots + header.slots; ++slot) {
    if (slot->operation == Operation::push) {
      size += 8;
      if (slot->operand == kRbp && saved_rbp_end == 0) saved_rbp_end = size;
    } else if (slot->operation == Operation::allocate_small) {
      size += 8 * (slot->operand + 1);
    } else if (slot->operation == Operation::allocate_large && slot->operand == 0) {
      uint16_t words = 0;
      __builtin_memcpy(&words, ++slot, sizeof words);
      size += 8 * uintptr_t{words};
    } else if (slot->operation == Operation::store && slot->operand != kRbp) {
      ++slot;
    } else {
      return unwind::kFramePointerRule;
    }
  }
  size += 8;  // The return address.
  if (size > Rule::kMaxDepth) return unwind::kFramePointerRule;
  return Rule(Rule::Kind::from_sp, size, saved_rbp_end == 0 ? 0 : size - saved_rbp_end + 8);
}

Rule look_up_rule(uintptr_t address) {
  const ManagedFunction function = find_managed_function(address);
  uint8_t first = 0;
  // Where there is a frame pointer it is the safer way: it is right even after a callee that was misjudged.
  if (!copy_from(function.start, first) || first == kPushRbpInstruction) return unwind::kFramePointerRule;
  return rule_from_prologue(function, address);
}

// Each holds a rule, and above it the bits of its address that the index lacks, plus 1.
constexpr int kRecentIndexBits = 14;
constinit std::atomic<uint64_t> recent_rules[1 << kRecentIndexBits] = {};

}  // namespace

// A look-up can take a millisecond, and a walk out of a signal handler keeps no rules of its own. To stop a thread for
// a collection, .NET 8 signals it every millisecond, and the handler calls getpid: without this cache the thread could
// stay in the handler for good.
Rule rule_for_generated_code(uintptr_t address) {
  if (!hosts_dotnet()) return unwind::kFramePointerRule;
  std::atomic<uint64_t>& slot = recent_rules[address % std::size(recent_rules)];
  const uint64_t tag = (address >> kRecentIndexBits) + 1;
  if (const uint64_t entry = slot.load(std::memory_order_relaxed); entry >> Rule::kBits == tag) {
    return Rule(static_cast<uint32_t>(entry));
  }
  const Rule rule = look_up_rule(address);
  slot.store(tag << Rule::kBits | rule.bits(), std::memory_order_relaxed);
  return rule;
}

}  // namespace tracelens::dotnet
