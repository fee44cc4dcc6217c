// libc lends its own return path only to the signals that it lets programs catch. The table lets a thread be unwound,
// or cancelled, through this one: the stack pointer is at the ucontext_t, whose registers start 40 bytes in.
asm(R"(
  .pushsection .text
  .globl tracelens_signal_return
  .hidden tracelens_signal_return
  .type tracelens_signal_return, @function
  .cfi_startproc simple
  .cfi_signal_frame
  .cfi_def_cfa %rsp, 0
  .set .Loffset, 40
  .irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip
    .cfi_offset %\register, .Loffset
    .set .Loffset, .Loffset + 8
  .endr
  nop
tracelens_signal_return:
  movq $15, %rax
  syscall
  .cfi_endproc
  .size tracelens_signal_return, . - tracelens_signal_return
  .popsection
)");
