#pragma once

#include <cstdint>

namespace tracelens::cpu {

// DWARF's numbers for the registers.
inline constexpr unsigned kFramePointer = 29;
inline constexpr unsigned kReturnAddress = 30;
inline constexpr unsigned kStackPointer = 31;
inline constexpr unsigned kRegisterCount = 32;
inline constexpr unsigned kPreservedByCalls[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};

struct Registers {
  uintptr_t value[kRegisterCount];
  uintptr_t pc;
};

// The registers that a walk needs, at this instruction of the calling function.
[[gnu::always_inline]] inline void capture(Registers& registers) {
  // Named, so that the compiler does not pick one of those that are to be stored.
  register Registers* into asm("x0") = &registers;
  asm volatile(
      "stp x19, x20, [%0, #152]\n stp x21, x22, [%0, #168]\n stp x23, x24, [%0, #184]\n"
      "stp x25, x26, [%0, #200]\n stp x27, x28, [%0, #216]\n stp x29, x30, [%0, #232]\n"
      "mov x9, sp\n 1: adr x10, 1b\n stp x9, x10, [%0, #248]"
      :
      : "r"(into)
      : "x9", "x10", "memory");
}

#if defined(__APPLE__)
inline constexpr uintptr_t kLargestPage = 16384;
#else
inline constexpr uintptr_t kLargestPage = 65536;
#endif
// The frame pointer and the return address are saved as a pair, the frame record, anywhere in the frame.
inline constexpr bool kReturnAddressIsAtTop = false;

// Where a frame keeps its return address, in bytes below its CFA, given where it keeps the frame pointer.
constexpr uintptr_t return_address_depth(uintptr_t frame_pointer_depth) { return frame_pointer_depth - 8; }

// Strips a pointer-authentication code. The instruction is XPACLRI, which does nothing on a CPU without them.
[[gnu::always_inline]] inline uintptr_t code_address(uintptr_t return_address) {
  register uintptr_t link asm("x30") = return_address;
  asm("hint #7" : "+r"(link));
  return link;
}

// The CFA of the function into which this is inlined. clang does not tell it: see is_lower_bound() in rule.h.
[[gnu::always_inline]] inline uintptr_t own_cfa() {
#if defined(__clang__)
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) + 15;
#else
  return reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
#endif
}

// The two halves of the full product, XORed.
[[gnu::always_inline]] inline uint64_t folded_product(uint64_t left, uint64_t right) {
  return left * right ^ static_cast<uint64_t>(__uint128_t{left} * right >> 64);
}

// A signal handler on Linux returns to these instructions: mov x8, #139; svc #0.
inline constexpr uint64_t kSignalReturnCode = 0xd4000001'd2801168;
// How far above the stack pointer the kernel has then saved each register. kRegisterCount stands for the pc.
constexpr uintptr_t signal_slot(unsigned number) { return 312 + 8 * uintptr_t{number}; }

// What these registers hold after a call is soon saved on the stack, by the loader or by a function with varargs.
[[gnu::always_inline]] inline void erase_scratch_registers() {
  asm volatile(
      "mov x0, xzr\nmov x1, xzr\nmov x2, xzr\nmov x3, xzr\nmov x4, xzr\nmov x5, xzr\nmov x6, xzr\nmov x7, xzr\nmov x8, "
      "xzr"
      :
      :
      : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "memory");
}

}  // namespace tracelens::cpu
