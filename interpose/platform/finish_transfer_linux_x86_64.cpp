// Where the collector sends a thread whose blocking transfer its stop has cut short. The registers are set for a call
// that moves the rest. On the stack, below the thread's red zone, lie the count so far and the first call's rsi, rdx
// and return address. A system call leaves that address in rcx, and may change the flags.
asm(R"(
  .pushsection .text
  .globl tracelens_finish_transfer
  .hidden tracelens_finish_transfer
  .type tracelens_finish_transfer, @function
tracelens_finish_transfer:
  .cfi_startproc
  .cfi_def_cfa_offset 160
  .cfi_offset %rip, -136
  syscall
  xor %ecx, %ecx
  test %rax, %rax
  cmovs %rcx, %rax
  add (%rsp), %rax
  mov 8(%rsp), %rsi
  mov 16(%rsp), %rdx
  mov 24(%rsp), %rcx
  add $160, %rsp
  .cfi_def_cfa_offset 0
  .cfi_register %rip, %rcx
  jmp *%rcx
  .cfi_endproc
  .size tracelens_finish_transfer, . - tracelens_finish_transfer
  .popsection
)");
