// A malloc and a free that start as the macro START says, and then go on to next_malloc and next_free.
#if defined(__x86_64__)
#define JUMP jmp
#else
#define JUMP b
#endif

.macro function name
  .globl \name
  .hidden \name
  .type \name, %function
  .p2align 4
\name:
.endm

  .text
function malloc
  .cfi_startproc
#if defined(__x86_64__)
.ifc START, short_branch
  test %edi, %edi
  jne 1f
  ud2
.endif
.ifc START, call
  push %rax
  .cfi_adjust_cfa_offset 8
  call nothing
  pop %rax
  .cfi_adjust_cfa_offset -8
.endif
.ifc START, variable
  cmpl $7, seven(%rip)
  je 1f
  ud2
.endif
.ifc START, landing_pad
  endbr64
.endif
.ifc START, loop
  xor %eax, %eax
2:
  inc %eax
  cmp $3, %eax
  jne 2b
.endif
.ifc START, jump_table
  xor %eax, %eax
2:
  inc %eax
  lea table(%rip), %rcx
  movslq -4(%rcx,%rax,4), %rdx
  add %rcx, %rdx
  jmp *%rdx
  .pushsection .rodata
table:
  .long 2b - table, 1f - table
  .popsection
.endif
.ifc START, second_entrance
  mov %edi, %edi
inside:
.endif
#else
.ifc START, short_branch
  cbnz x0, 1f
  brk #0
.endif
.ifc START, call
  tbz x0, #62, 1f
  brk #0
.endif
.ifc START, variable
  adrp x9, seven
  ldr w9, [x9, #:lo12:seven]
  cmp w9, #7
  b.eq 1f
  brk #0
.endif
.ifc START, landing_pad
  hint #34
.endif
.ifc START, loop
2:
  cbz x0, 2b
.endif
#endif
1:
  JUMP next_malloc
  .cfi_endproc
  .size malloc, . - malloc

function free
  .cfi_startproc
  JUMP next_free
  .cfi_endproc
  .size free, . - free

function nothing
  ret
  .size nothing, . - nothing

.ifc START, second_entrance
  .skip 512, 0xcc
function elsewhere
  jmp inside
  .size elsewhere, . - elsewhere
.endif

  .data
  .p2align 2
seven:
  .long 7

  .section .note.GNU-stack, "", %progbits
