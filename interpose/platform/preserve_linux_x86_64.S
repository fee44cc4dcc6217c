// See register_preserver() in code_patch.h. The stub has pushed the address of its PatchSite.
// The hook gets that in xmm0, and the true return address in xmm1.

#define SITE_HOOK 0
#define SITE_RETURNS_VALUE 52
#define VECTOR_PARTS 0xe6  // SSE, AVX and AVX-512.

// The saved copies are erased, as an address left on the dead stack would hide a leak.
.macro restore register, offset
  movq \offset(%rbp), \register
  movq $0, \offset(%rbp)
.endm

.macro erase_vectors
  movq %rsp, %rdi
  movq tracelens_vector_bytes(%rip), %rcx
  xorl %eax, %eax
  rep stosb
.endm

  .text
  .globl tracelens_preserve_and_call
  .hidden tracelens_preserve_and_call
  .type tracelens_preserve_and_call, @function
  .p2align 4
tracelens_preserve_and_call:
  .cfi_startproc
  .cfi_def_cfa_offset 16
  endbr64
  // Makes an ordinary frame, with the site as its first variable.
  pushq (%rsp)
  .cfi_def_cfa_offset 24
  movq %rbp, 8(%rsp)
  .cfi_offset %rbp, -16
  leaq 8(%rsp), %rbp
  .cfi_def_cfa %rbp, 16
  pushq %rax
  pushq %rdi
  pushq %rsi
  pushq %rdx
  pushq %rcx
  pushq %r8
  pushq %r9
  pushq %r10
  pushq %r11
  subq tracelens_vector_bytes(%rip), %rsp
  andq $-64, %rsp

  cmpq $512, tracelens_vector_bytes(%rip)
  jne 1f
  fxsave (%rsp)
  jmp 2f
1:
  // xrstor faults on a header whose reserved part is not zero.
  xorl %edx, %edx
  .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
  movq %rdx, \offset(%rsp)
  .endr
  movl $VECTOR_PARTS, %eax
  xsave (%rsp)
  movq -40(%rbp), %rdx
2:
  movq -8(%rbp), %rax
  movq %rax, %xmm0
  movq 8(%rbp), %xmm1
  call *SITE_HOOK(%rax)
  movq -8(%rbp), %rcx
  cmpl $0, SITE_RETURNS_VALUE(%rcx)
  je 3f
  movq %rax, -16(%rbp)
3:
  cmpq $512, tracelens_vector_bytes(%rip)
  jne 4f
  fxrstor (%rsp)
  jmp 5f
4:
  xorl %edx, %edx
  movl $VECTOR_PARTS, %eax
  xrstor (%rsp)
5:
  erase_vectors
  restore %rax, -16
  restore %rdi, -24
  restore %rsi, -32
  restore %rdx, -40
  restore %rcx, -48
  restore %r8, -56
  restore %r9, -64
  restore %r10, -72
  restore %r11, -80
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  ret
  .cfi_endproc
  .size tracelens_preserve_and_call, . - tracelens_preserve_and_call

  .section .note.GNU-stack, "", @progbits
