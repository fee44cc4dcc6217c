// A dynamically linked 32-bit program that exits 5. It needs no 32-bit headers or start files.
.globl _start
_start:
  movl $1, %eax
  movl $5, %ebx
  int $0x80
