// Hooks that reach the real function with the stack and the link register just as the caller left them.
// Each takes at most three arguments. unusual_calls_linux.cpp has their other halves.
// The jumps go through x16, which a function with branch protection accepts as a call.

.macro jumping_hook name
  .globl \name
  .type \name, %function
  .p2align 4
\name:
  .cfi_startproc
  hint #34  // bti c
  adrp x16, tracelens_shortcut_\name
  ldr x16, [x16, #:lo12:tracelens_shortcut_\name]
  cbz x16, 1f
  br x16
1:
  sub sp, sp, #48
  .cfi_def_cfa_offset 48
  stp x29, x30, [sp, #32]
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  add x29, sp, #32
  stp x0, x1, [sp]
  str x2, [sp, #16]
  mov x3, x29
  bl tracelens_before_\name
  mov x16, x0
  ldp x0, x1, [sp]
  ldr x2, [sp, #16]
  ldp x29, x30, [sp, #32]
  add sp, sp, #48
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  br x16
  .cfi_endproc
  .size \name, . - \name
.endm

  .text
  jumping_hook vfork
  jumping_hook dlopen
  jumping_hook dlmopen

  .section .note.GNU-stack, "", %progbits
