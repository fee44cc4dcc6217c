#include "cli/inject/stub.h"

#include "interpose/protocol/attach.h"
#include "interpose/protocol/cut_transfer_linux.h"

namespace tracelens::inject {

static_assert(offsetof(StubFrame, lock_deadline) == 88 && offsetof(StubFrame, socket_address) == 128);
static_assert(offsetof(StubFrame, r15) == 176 && offsetof(StubFrame, rax) == 256 && sizeof(StubFrame) == 312);
static_assert(static_cast<int>(protocol::AttachOutcome::loader_is_busy) == 1);
static_assert(static_cast<int>(protocol::AttachOutcome::not_loaded) == 2);

// rbx: the frame. r12: the scratch memory. r13: the address of errno, and r14 its value. r15: the socket.
// rbp: the memory file.
asm(R"(
  .pushsection .rodata
  .set .Lblocked_signals, 0
  .set .Lown_signals, 8
  .set .Lorder_bytes, 16
  .set .Lsecret, 24
  .set .Lerrno_location, 32
  .set .Llock, 40
  .set .Lunlock, 48
  .set .Ldlopen, 56
  .set .Ldlerror, 64
  .set .Lentry, 72
  .set .Lloader_lock, 80
  .set .Llock_deadline, 88
  .set .Lwants_memory_file, 104
  .set .Lmemory_file_name, 112
  .set .Lsocket_address, 128
  .set .Linterrupting_signals, 160
  .set .Lrestart_flag, 168
  .set .Lsaved_registers, 176
  .set .Lsaved_rax, 256
  .set .Lsaved_pc, 304
  .set .Lload_path, 40
  .set .Lscratch_bytes, 0x80000
  .set .Lvector_state, 0x800ff            # All that compilers use: x87, SSE, AVX, AVX-512 and APX.

  .macro tracelens_system_call number
    mov $\number, %eax
    syscall
  .endm

tracelens_stub_start:
  mov %rsp, %rbx
  lea .Lblocked_signals(%rbx), %rsi
  call .Lset_signal_mask

  xor %edi, %edi
  mov $.Lscratch_bytes, %esi
  mov $3, %dl                             # PROT_READ | PROT_WRITE
  mov $0x22, %r10b                        # MAP_PRIVATE | MAP_ANONYMOUS
  or $-1, %r8
  xor %r9d, %r9d
  tracelens_system_call 9                 # mmap
  test %rax, %rax
  js .Lgo_back
  mov %rax, %r12
  lea .Lscratch_bytes - 0x4000(%rax), %rsp
  mov $.Lvector_state, %eax
  xor %edx, %edx
  xsave64 (%rsp)
  fninit
  cld
  call *.Lerrno_location(%rbx)
  mov %rax, %r13
  mov (%rax), %r14d

  or $-1, %ebp
  mov $1, %edi                            # AF_UNIX
  mov $0x80001, %esi                      # SOCK_STREAM | SOCK_CLOEXEC
  xor %edx, %edx
  tracelens_system_call 41                # socket
  mov %eax, %r15d
  mov %eax, %edi
  lea .Lsocket_address(%rbx), %rsi
  mov $32, %dl
  tracelens_system_call 42                # connect
  test %eax, %eax
  jnz .Lhang_up
  cmpb $0, .Lwants_memory_file(%rbx)
  je 1f
  lea .Lmemory_file_name(%rbx), %rdi
  mov $1, %esi                            # MFD_CLOEXEC
  tracelens_system_call 319               # memfd_create
  mov %eax, %ebp
1:
  movslq %ebp, %rax
  call .Lsend_word
  mov .Lorder_bytes(%rbx), %edx
  mov $0x100, %r10d                       # MSG_WAITALL
  tracelens_system_call 45                # recvfrom
  cmp %rax, %rdx
  jne .Lhang_up
  mov .Lsecret(%rbx), %rax
  cmp %rax, (%r12)
  jne .Lhang_up

  mov .Llock(%rbx), %rax
  test %rax, %rax
  jz 2f
  mov .Lloader_lock(%rbx), %rdi
  lea .Llock_deadline(%rbx), %rsi
  call *%rax
  test %eax, %eax
  mov $1, %eax                            # AttachOutcome::loader_is_busy
  jnz .Lanswer
2:
  mov .Ldlopen(%rbx), %rax
  test %rax, %rax
  jz 3f
  lea .Lload_path(%r12), %rdi
  mov $2, %esi                            # RTLD_NOW
  call *%rax
  test %rax, %rax
  jz .Lexplain
  mov (%rax), %rax                        # In every libc, a handle leads to the library's load address.
3:
  add .Lentry(%rbx), %rax
  mov %r12, %rdi
  call *%rax
  jmp .Lunlock_loader
.Lexplain:
  mov $2, %al                             # AttachOutcome::not_loaded
  cmpq $0, .Ldlerror(%rbx)
  je .Lunlock_loader
  call *.Ldlerror(%rbx)
.Lunlock_loader:
  cmpq $0, .Llock(%rbx)
  je .Lanswer
  mov %rax, (%r12)
  mov .Lloader_lock(%rbx), %rdi
  call *.Lunlock(%rbx)
  mov (%r12), %rax
.Lanswer:
  call .Lsend_word

.Lhang_up:
  mov %ebp, %edi
  tracelens_system_call 3                 # close
  mov %r15d, %edi
  tracelens_system_call 3
  mov %r14d, (%r13)
  mov $.Lvector_state, %eax
  xor %edx, %edx
  xrstor64 (%rsp)
  mov %rbx, %rsp
  mov %r12, %rdi
  mov $.Lscratch_bytes, %esi
  tracelens_system_call 11                # munmap

.Lgo_back:                                # Last of all, since a signal that comes after this look ends no wait.
  mov .Linterrupting_signals(%rbx), %rbp
  test %rbp, %rbp
  jz .Lunblock_signals
  lea .Lsocket_address(%rbx), %rdi
  mov %rdi, %rdx
  mov $8, %esi
  mov %esi, %r10d
  tracelens_system_call 127               # rt_sigpending
  and (%rdx), %rbp
.Lnext_signal:
  bsf %rbp, %rdi
  jz .Lunblock_signals
  btr %rdi, %rbp
  inc %edi
  xor %esi, %esi
  tracelens_system_call 13                # rt_sigaction
  mov .Lrestart_flag(%rbx), %eax
  test %eax, 8(%rdx)
  jnz .Lnext_signal
  movq $-4, .Lsaved_rax(%rbx)             # EINTR
  addq $2, .Lsaved_pc(%rbx)

.Lunblock_signals:
  lea .Lown_signals(%rbx), %rsi
  call .Lset_signal_mask
  add $.Lsaved_registers, %rsp
  .irp register, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi
    pop %\register
  .endr
  popfq
  ret $128                                # Back over the red zone.

.Lset_signal_mask:                        # To the word at rsi.
  mov $2, %edi                            # SIG_SETMASK
  xor %edx, %edx
  mov $8, %r10d
  tracelens_system_call 14                # rt_sigprocmask
  ret

.Lsend_word:                              # The one in rax. It leaves the arguments for a recvfrom in place.
  mov %rax, (%r12)
  mov %r15d, %edi
  mov %r12, %rsi
  mov $8, %edx
  mov $0x4000, %r10d                      # MSG_NOSIGNAL
  xor %r8d, %r8d
  xor %r9d, %r9d
  tracelens_system_call 44                # sendto
  ret

tracelens_stub_transfer:
)" TRACELENS_MOVE_REST_X86_64(".Ltransfer_has_returned") R"(
  jmp *%rcx
tracelens_stub_end:
  .purgem tracelens_system_call
  .popsection
)");

extern "C" [[gnu::visibility("hidden")]] const char tracelens_stub_start[];
extern "C" [[gnu::visibility("hidden")]] const char tracelens_stub_transfer[];
extern "C" [[gnu::visibility("hidden")]] const char tracelens_stub_end[];

uint64_t offset_of_transfer_routine() {
  return reinterpret_cast<uintptr_t>(tracelens_stub_transfer) - reinterpret_cast<uintptr_t>(tracelens_stub_start);
}

std::string_view stub_code() {
  const auto bytes =
      reinterpret_cast<uintptr_t>(tracelens_stub_end) - reinterpret_cast<uintptr_t>(tracelens_stub_start);
  return {tracelens_stub_start, bytes};
}

}  // namespace tracelens::inject
