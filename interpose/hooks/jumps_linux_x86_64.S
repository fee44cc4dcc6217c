// Hooks that reach the real function with the stack and the return address just as the caller left them.
// Each takes at most three arguments. unusual_calls_linux.cpp has their other halves.

.macro jumping_hook name
  .globl \name
  .type \name, @function
  .p2align 4
\name:
  .cfi_startproc
  endbr64
  movq tracelens_shortcut_\name(%rip), %rax
  testq %rax, %rax
  jz 1f
  jmp *%rax
1:
  pushq %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  movq %rsp, %rbp
  .cfi_def_cfa_register %rbp
  subq $32, %rsp
  movq %rdi, 0(%rsp)
  movq %rsi, 8(%rsp)
  movq %rdx, 16(%rsp)
  movq %rbp, %rcx
  call tracelens_before_\name
  movq 0(%rsp), %rdi
  movq 8(%rsp), %rsi
  movq 16(%rsp), %rdx
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  jmp *%rax
  .cfi_endproc
  .size \name, . - \name
.endm

  .text
  jumping_hook vfork
  jumping_hook dlopen
  jumping_hook dlmopen

  .section .note.GNU-stack, "", @progbits
