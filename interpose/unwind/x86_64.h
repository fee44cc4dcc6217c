#pragma once

#include <cstdint>

namespace tracelens::cpu {

// DWARF's numbers for the registers.
inline constexpr unsigned kFramePointer = 6;
inline constexpr unsigned kStackPointer = 7;
inline constexpr unsigned kReturnAddress = 16;
inline constexpr unsigned kRegisterCount = 17;
inline constexpr unsigned kPreservedByCalls[] = {3, 6, 12, 13, 14, 15};

struct Registers {
  uintptr_t value[kRegisterCount];
  uintptr_t pc;
};

// The registers that a walk needs, at this instruction of the calling function.
[[gnu::always_inline]] inline void capture(Registers& registers) {
  asm volatile(
      "movq %%rbx, 24(%0); movq %%rbp, 48(%0); movq %%rsp, 56(%0);"
      "movq %%r12, 96(%0); movq %%r13, 104(%0); movq %%r14, 112(%0); movq %%r15, 120(%0);"
      "leaq 0(%%rip), %%rax; movq %%rax, 136(%0)"
      :
      : "D"(&registers)
      : "rax", "memory");
}

inline constexpr uintptr_t kLargestPage = 4096;
inline constexpr bool kReturnAddressIsAtTop = true;

// Where a frame keeps its return address, in bytes below its CFA, given where it keeps the frame pointer.
constexpr uintptr_t return_address_depth(uintptr_t /*frame_pointer_depth*/) { return 8; }

constexpr uintptr_t code_address(uintptr_t return_address) { return return_address; }

// The CFA of the function into which this is inlined.
[[gnu::always_inline]] inline uintptr_t own_cfa() { return reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()); }

// What these registers hold after a call is soon saved on the stack, by the loader or by a function with varargs.
[[gnu::always_inline]] inline void erase_scratch_registers() {
  asm volatile(
      "xor %%eax, %%eax; xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%esi, %%esi; xor %%edi, %%edi;"
      "xor %%r8d, %%r8d; xor %%r9d, %%r9d; xor %%r10d, %%r10d; xor %%r11d, %%r11d;"
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\nxorps %%xmm\\n, %%xmm\\n\n.endr"
      :
      :
      : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5",
        "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}

// The two halves of the full product, XORed. Given this in C++, GCC passes them through memory.
[[gnu::always_inline]] inline uint64_t folded_product(uint64_t left, uint64_t right) {
  uint64_t high = 0;
  asm("mulq %2" : "+a"(left), "=d"(high) : "r"(right) : "cc");
  return left ^ high;
}

// A signal handler on Linux returns to these instructions: mov $15, %rax; syscall.
inline constexpr uint64_t kSignalReturnCode = 0x0f'0000000f'c0c748;
// How far above the stack pointer the kernel has then saved each register. kRegisterCount stands for the pc.
constexpr uintptr_t signal_slot(unsigned number) {
  constexpr uintptr_t kOrder[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16, 16};
  return 40 + 8 * kOrder[number];
}

}  // namespace tracelens::cpu
