// tracelens_call_on_stack(function, argument, top)
//
// The caller's registers are saved on its own stack, where a leak scan finds them, and a debugger can unwind through.
#ifdef __APPLE__
#define NAME _tracelens_call_on_stack
  .private_extern NAME
#else
#define NAME tracelens_call_on_stack
  .hidden NAME
  .type NAME, @function
#endif

  .text
  .globl NAME
  .p2align 4
NAME:
  .cfi_startproc
  pushq %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  movq %rsp, %rbp
  .cfi_def_cfa_register %rbp
  pushq %rbx
  pushq %r12
  pushq %r13
  pushq %r14
  pushq %r15
  movq %rdi, %rax
  movq %rsi, %rdi
  movq %rdx, %rsp
  call *%rax
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc

#ifndef __APPLE__
  .section .note.GNU-stack, "", @progbits
#endif
