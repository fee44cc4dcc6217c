#include <fcntl.h>

#include "interpose/platform/interrupted_call_linux.h"
#include "interpose/platform/system_calls_linux.h"
#include "interpose/protocol/cut_transfer_linux.h"

// A signal's own frame lies where the routine's belongs. So a handler leaves that one deeper on its stack, and has the
// thread go on at the first of these, with its place in rsi.
asm(R"(
  .pushsection .text
  .irp name, tracelens_fetch_transfer, tracelens_finish_transfer, tracelens_transfer_has_returned
  .globl \name
  .hidden \name
  .endr
tracelens_fetch_transfer:
  mov $24, %ecx
1:
  mov -8(%rsp,%rcx,8), %rax
  mov %rax, -8(%rsi,%rcx,8)
  loop 1b
  mov %rsi, %rsp
  .type tracelens_finish_transfer, @function
tracelens_finish_transfer:
  .cfi_startproc
  .cfi_def_cfa_offset 320
  .cfi_offset %rip, -136
)" TRACELENS_MOVE_REST_X86_64("tracelens_transfer_has_returned") R"(
  .cfi_def_cfa_offset 0
  .cfi_register %rip, %rcx
  jmp *%rcx
  .cfi_endproc
  .size tracelens_finish_transfer, . - tracelens_finish_transfer
  .popsection
)");

namespace tracelens::platform {

extern "C" [[gnu::visibility("hidden")]] const char tracelens_fetch_transfer[];
extern "C" [[gnu::visibility("hidden")]] const char tracelens_transfer_has_returned[];

void finish_cut_transfer(const SignalContext& context, long call) {
  using protocol::RestOfTransfer;
  if (context.pc() == reinterpret_cast<uintptr_t>(tracelens_transfer_has_returned)) {
    call = static_cast<long>(reinterpret_cast<const RestOfTransfer*>(context.sp())->call);
  }
  protocol::EndedCall ended{call, {}, context.result(), context.sp(), context.pc()};
  for (size_t number = 0; number < ended.arguments.size(); ++number) ended.arguments[number] = context.argument(number);
  // The kernel has just read the same.
  const std::optional<RestOfTransfer> rest = plan_rest(ended, []<class Value>(uint64_t address, Value& value) {
    value = *reinterpret_cast<const Value*>(address);
    return true;
  });
  if (!rest) return;
  int type = 0;
  socklen_t bytes = sizeof type;
  if (protocol::is_receive(call)) {
    system_call(SYS_getsockopt, ended.descriptor_that_blocks(), SOL_SOCKET, SO_TYPE, &type, &bytes);
    if (type != SOCK_STREAM) return;
  }
  if (protocol::has_two_descriptors(call) && system_call(SYS_fcntl, ended.descriptor_that_blocks(), F_GETPIPE_SZ) > 0)
    return;
  const uintptr_t frame = RestOfTransfer::address_below(context.sp());
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // Below all that this handler will still use, since every signal waits until it has returned.
  constexpr uintptr_t kHandlersRoom = 1024;
  const bool is_frame_free = context.is_on_signal_stack(here) && !context.is_on_signal_stack(context.sp());
  const uintptr_t place = is_frame_free ? frame : here - kHandlersRoom;
  *reinterpret_cast<RestOfTransfer*>(place) = *rest;
  context.go_on_at(reinterpret_cast<uintptr_t>(tracelens_fetch_transfer), place, frame);
}

}  // namespace tracelens::platform
