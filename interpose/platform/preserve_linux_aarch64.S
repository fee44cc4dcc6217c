// See register_preserver() in code_patch.h. The stub has put the address of its PatchSite in x17.
// The hook gets that in d0, and the true return address in d1.

#define SITE_HOOK 0
#define SITE_RETURNS_VALUE 52
#define SITE 136
#define VECTORS 144
#define SAVED_BYTES (VECTORS + 32 * 16)

.macro each_pair operation
  \operation x0, x1, [sp, #0]
  \operation x2, x3, [sp, #16]
  \operation x4, x5, [sp, #32]
  \operation x6, x7, [sp, #48]
  \operation x8, x9, [sp, #64]
  \operation x10, x11, [sp, #80]
  \operation x12, x13, [sp, #96]
  \operation x14, x15, [sp, #112]
  \operation x18, x17, [sp, #128]
  \operation q0, q1, [sp, #VECTORS + 0]
  \operation q2, q3, [sp, #VECTORS + 32]
  \operation q4, q5, [sp, #VECTORS + 64]
  \operation q6, q7, [sp, #VECTORS + 96]
  \operation q8, q9, [sp, #VECTORS + 128]
  \operation q10, q11, [sp, #VECTORS + 160]
  \operation q12, q13, [sp, #VECTORS + 192]
  \operation q14, q15, [sp, #VECTORS + 224]
  \operation q16, q17, [sp, #VECTORS + 256]
  \operation q18, q19, [sp, #VECTORS + 288]
  \operation q20, q21, [sp, #VECTORS + 320]
  \operation q22, q23, [sp, #VECTORS + 352]
  \operation q24, q25, [sp, #VECTORS + 384]
  \operation q26, q27, [sp, #VECTORS + 416]
  \operation q28, q29, [sp, #VECTORS + 448]
  \operation q30, q31, [sp, #VECTORS + 480]
.endm

  .text
  .globl tracelens_preserve_and_call
  .hidden tracelens_preserve_and_call
  .type tracelens_preserve_and_call, %function
  .p2align 4
tracelens_preserve_and_call:
  .cfi_startproc
  hint #34  // bti c
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  sub sp, sp, #SAVED_BYTES
  each_pair stp
  fmov d0, x17
  fmov d1, x30
  ldr x16, [x17, #SITE_HOOK]
  blr x16
  ldr x17, [sp, #SITE]
  ldr w17, [x17, #SITE_RETURNS_VALUE]
  cbz w17, 1f
  str x0, [sp]
1:
  each_pair ldp
  // The saved copies are erased, as an address left on the dead stack would hide a leak.
2:
  stp xzr, xzr, [sp], #16
  cmp sp, x29
  b.ne 2b
  ldp x29, x30, [sp], #16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size tracelens_preserve_and_call, . - tracelens_preserve_and_call

  .section .note.GNU-stack, "", %progbits
