// A stop makes a blocking write, send or full receive return with only some of its bytes moved, which few programs
// expect. So whoever has stopped the thread sends it through a routine that moves the rest, one buffer at a time and
// with the same system call, and then goes on as if the first call had moved it all.
#pragma once

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace tracelens::protocol {

inline bool is_receive(long call) { return call == SYS_recvfrom || call == SYS_recvmsg; }

inline bool has_two_descriptors(long call) { return call == SYS_sendfile || call == SYS_splice; }

// Whether a call with these arguments waits until all its bytes are moved, on a descriptor that blocks.
inline bool moves_all_bytes(long call, const std::array<uint64_t, 6>& arguments) {
  if (call == SYS_write || call == SYS_writev || has_two_descriptors(call)) return true;
  constexpr uint64_t kDoesNotWait = 8;  // RWF_NOWAIT
  if (call == SYS_pwritev2) return arguments[3] == UINT64_MAX && (arguments[5] & kDoesNotWait) == 0;
  const uint64_t flags = arguments[call == SYS_sendmsg || call == SYS_recvmsg ? 2 : 3];
  if (is_receive(call)) return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK)) == MSG_WAITALL;
  return (call == SYS_sendto || call == SYS_sendmsg) && (flags & MSG_DONTWAIT) == 0;
}

// The routine's frame, which ends just below the thread's red zone.
struct RestOfTransfer {
  struct Buffer {
    uint64_t start;
    uint64_t bytes;
  };
  // The kernel's msghdr.
  struct Message {
    uint64_t name, name_bytes, buffers, buffer_count, control, control_bytes, flags;
  };

  static uint64_t address_below(uint64_t stack_pointer) { return stack_pointer - 128 - sizeof(RestOfTransfer); }

  uint64_t call;
  uint64_t moved;
  uint64_t arguments[5];  // Those after the descriptor.
  Buffer buffer;
  uint64_t next_buffer;  // In the program's array.
  uint64_t buffers_left;
  Message message;
  uint64_t own_arguments[5];  // The thread goes on with these registers,
  uint64_t pc;                // from here.
};

// A system call as it has returned.
struct EndedCall {
  long number;
  std::array<uint64_t, 6> arguments;
  int64_t result;
  uint64_t stack_pointer;
  uint64_t pc;

  int descriptor_that_blocks() const { return static_cast<int>(arguments[number == SYS_splice ? 2 : 0]); }
};

// Nothing if the call is whole, or no such transfer. `read(address, value)` reads the thread's memory, and returns
// whether it could. The caller must rule out calls that are short by nature: a receive that is not from a stream, and
// one that has_two_descriptors() and writes to a pipe.
template <class Read>
std::optional<RestOfTransfer> plan_rest(const EndedCall& call, Read read) {
  // These concern the start of a transfer, or count the calls.
  constexpr uint64_t kOnlyOnce = 0x20000000 | 0x4000000;  // MSG_FASTOPEN and MSG_ZEROCOPY
  if (call.result <= 0 || !moves_all_bytes(call.number, call.arguments)) return std::nullopt;
  const auto [descriptor, second, third, fourth, fifth, sixth] = call.arguments;
  RestOfTransfer rest{.call = static_cast<uint64_t>(call.number),
                      .moved = static_cast<uint64_t>(call.result),
                      .own_arguments = {second, third, fourth, fifth, sixth},
                      .pc = call.pc};
  const bool has_message = call.number == SYS_sendmsg || call.number == SYS_recvmsg;
  const bool has_vector = call.number == SYS_writev || call.number == SYS_pwritev2;
  if (has_message) {
    RestOfTransfer::Message own{};
    // The kernel has overwritten the size of the room for descriptors, and a receive without that room would drop them.
    if (!read(second, own) || (call.number == SYS_recvmsg && own.control != 0)) return std::nullopt;
    rest.next_buffer = own.buffers;
    rest.buffers_left = own.buffer_count;
  } else if (has_vector) {
    rest.next_buffer = second;
    rest.buffers_left = static_cast<uint32_t>(third);
  } else if (has_two_descriptors(call.number)) {
    rest.buffer.bytes = call.number == SYS_splice ? fifth : fourth;
  } else {
    rest.buffer = {second, third};
  }
  uint64_t skipped = rest.moved;
  for (; skipped >= rest.buffer.bytes; --rest.buffers_left, rest.next_buffer += sizeof rest.buffer) {
    skipped -= rest.buffer.bytes;
    if (rest.buffers_left == 0 || !read(rest.next_buffer, rest.buffer)) return std::nullopt;
  }
  rest.buffer = {rest.buffer.start + skipped, rest.buffer.bytes - skipped};

  const uint64_t frame = RestOfTransfer::address_below(call.stack_pointer);
  rest.message = {.buffers = frame + offsetof(RestOfTransfer, buffer), .buffer_count = 1};
  if (has_message) {
    rest.arguments[0] = frame + offsetof(RestOfTransfer, message);
    rest.arguments[1] = third & ~kOnlyOnce;
  } else if (has_vector) {
    std::ranges::copy(std::array{rest.message.buffers, uint64_t{1}, fourth, fifth, sixth}, rest.arguments);
  } else if (call.number == SYS_sendfile) {
    std::ranges::copy(std::array{second, third, rest.buffer.bytes}, rest.arguments);
  } else if (call.number == SYS_splice) {
    // The first call would not have waited for more to come into its pipe either.
    constexpr uint64_t kPipeDoesNotBlock = 2;  // SPLICE_F_NONBLOCK
    std::ranges::copy(std::array{second, third, fourth, rest.buffer.bytes, sixth | kPipeDoesNotBlock}, rest.arguments);
  } else {
    rest.arguments[0] = rest.buffer.start;
    rest.arguments[1] = rest.buffer.bytes;
    rest.arguments[2] = fourth & ~kOnlyOnce;
  }
  return rest;
}

// The routine for x86-64, of which the library and the stub of `attach` each have a copy. It starts with the stack
// pointer at its frame. A system call leaves the address after itself in rcx, and may change the flags.
static_assert(offsetof(RestOfTransfer, buffer) == 56 && offsetof(RestOfTransfer, own_arguments) == 144);
static_assert(sizeof(RestOfTransfer) == 192);
#define TRACELENS_MOVE_REST_X86_64(after_call)                                                            \
  "1: mov 16(%rsp), %rsi; mov 24(%rsp), %rdx; mov 32(%rsp), %r10; mov 40(%rsp), %r8; mov 48(%rsp), %r9\n" \
  "   mov (%rsp), %eax; syscall\n" after_call                                                             \
  ":  test %rax, %rax; js 3f\n"                                                                           \
  "   add %rax, 8(%rsp)\n"                                                                                \
  "   cmp %rax, 64(%rsp); jne 3f\n" /* The program's own signal has cut this short. */                    \
  "2: decq 80(%rsp); js 3f\n"                                                                             \
  "   mov 72(%rsp), %rsi; addq $16, 72(%rsp)\n"                                                           \
  "   lodsq; mov %rax, 56(%rsp); lodsq; mov %rax, 64(%rsp)\n"                                             \
  "   test %rax, %rax; jz 2b\n" /* An empty receive would wait. */                                        \
  "   jmp 1b\n"                                                                                           \
  "3: mov 8(%rsp), %rax; lea 144(%rsp), %rcx\n"                                                           \
  "   mov (%rcx), %rsi; mov 8(%rcx), %rdx; mov 16(%rcx), %r10; mov 24(%rcx), %r8; mov 32(%rcx), %r9\n"    \
  "   mov 40(%rcx), %rcx; add $320, %rsp\n"

}  // namespace tracelens::protocol
