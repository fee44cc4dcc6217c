// tracelens_call_on_stack(function, argument, top)
//
// The caller's registers are saved on its own stack, where a leak scan finds them, and a debugger can unwind through.
#ifdef __APPLE__
#define NAME _tracelens_call_on_stack
  .private_extern NAME
#else
#define NAME tracelens_call_on_stack
  .hidden NAME
  .type NAME, %function
#endif

  .text
  .globl NAME
  .p2align 4
NAME:
  .cfi_startproc
  stp x29, x30, [sp, #-16]!
  mov x29, sp
  .cfi_def_cfa x29, 16
  .cfi_offset x30, -8
  .cfi_offset x29, -16
  stp x19, x20, [sp, #-16]!
  stp x21, x22, [sp, #-16]!
  stp x23, x24, [sp, #-16]!
  stp x25, x26, [sp, #-16]!
  stp x27, x28, [sp, #-16]!
  mov x16, x0
  mov x0, x1
  mov sp, x2
  blr x16
  mov sp, x29
  ldp x29, x30, [sp], #16
  ret
  .cfi_endproc

#ifndef __APPLE__
  .section .note.GNU-stack, "", %progbits
#endif
