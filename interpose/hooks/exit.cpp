// The last thing that a traced process does. protocol/exit.h has the collector's side.
#include "interpose/hooks/exit.h"

#include "interpose/hooks/children.h"
#include "interpose/hooks/hooks.h"
#include "interpose/hooks/real.h"
#include "interpose/link/spare_stack.h"
#include "interpose/record/hook_scope.h"
#include "interpose/record/stop.h"
#include "interpose/unwind/full_walk.h"

namespace tracelens {
namespace {

uintptr_t libcs_exits[2];

bool is_in_libcs_exit(uintptr_t pc) {
  constexpr uintptr_t kLongestExit = 64;
  return pc - libcs_exits[0] <= kLongestExit || pc - libcs_exits[1] <= kLongestExit;
}

// The frames of exit, and our own, are laid over those that the program has left. What shows through their gaps would
// hide leaks, so the scan starts at the code that asked to exit.
void unwind_to_program(cpu::Registers& registers) {
  constexpr int kMostFrames = 10;
  cpu::Registers frame = registers;
  for (int depth = 0, in_libc = 0; depth < kMostFrames && in_libc <= 2; ++depth) {
    const bool is_ours = inherited.tracer.contains(frame.pc);
    const bool is_exit = (is_ours && in_libc == 0) || is_in_libcs_exit(frame.pc);
    if (!(is_ours || inherited.libc.contains(frame.pc)) || !unwind::step_out(frame)) return;
    in_libc = is_exit ? 0 : in_libc + 1;
    if (is_exit) registers = frame;
  }
}

bool announce_status(int status) {
  HookScope scope{unwind::caller_frame()};
  if (!scope) return false;
  report_thread_name(scope);
  const protocol::Word fields[] = {protocol::Word(status & 0xff)};
  scope.send(protocol::MessageType::exiting, fields);
  return true;
}

void describe_exiting_thread(protocol::ExitBoard& board, cpu::Registers& registers, bool is_on_signal_stack) {
  unwind_to_program(registers);
  board.tid = platform::thread_id();
  if (const Lane* lane = this_thread().lane; board.tid < 0 && lane != nullptr && lane->owner > 0)
    board.tid = lane->owner;
  board.descriptor = platform::thread_descriptor();
  board.stack_pointer = is_on_signal_stack ? 0 : registers.value[cpu::kStackPointer];
  size_t count = 0;
  board.registers[count++] = registers.value[cpu::kStackPointer];
  static_assert(std::size(cpu::kPreservedByCalls) < sizeof board.registers / sizeof *board.registers);
  for (const unsigned number : cpu::kPreservedByCalls) board.registers[count++] = registers.value[number];
}

}  // namespace

[[gnu::noinline]] void finish_process(int status, Rest rest) {
  cpu::Registers registers{};
  cpu::capture(registers);
  // A child of clone may have been given anything as its thread-local storage, errno included.
  if (!platform::has_thread_storage()) return;
  // After `attach`, some of the program's exit handlers and destructors come after ours.
  if (inherited.is_loaded_late) rest = Rest::goes_on;
  const platform::ErrnoKeeper keeper;
  start();
  if (this_thread().muted != 0) return;
  const bool is_traced = ensure_joined();
  if (is_vfork_child()) return;
  if (!is_traced) return on_spare_stack(report_collectors_failure);
  protocol::ExitBoard& board = inherited.shared.header().exit;
  // The thread that came first decides the status, as it would have ended the process by now.
  if (wiped_on_fork.has_begun_exit.exchange(true)) {
    if (platform::thread_descriptor() != board.descriptor) await_other_exit();
    return;
  }
  const protocol::SignalStack& signal_stack = this_thread().signal_stack;
  const bool is_on_signal_stack =
      registers.value[cpu::kStackPointer] - signal_stack.start < signal_stack.bytes || platform::is_on_signal_stack();
  on_spare_stack([&] {
    if (rest != Rest::goes_on) park_crashing_threads();
    listen_for_stops();
    if (!announce_status(status)) return;
    describe_exiting_thread(board, registers, is_on_signal_stack);
    board.kind = rest == Rest::goes_on ? protocol::Exit::thread : protocol::Exit::process;
    await_exit_answer();
    report_collectors_failure();
    // From here, so that the signals which came meanwhile stay blocked: untraced, they would have come too late.
    const bool may_hold_threads = board.is_answered == 0 || board.holds_threads != 0;
    if (rest == Rest::is_nothing || (rest == Rest::is_up_to_caller && may_hold_threads)) platform::exit_process(status);
  });
}

void watch_exit() {
  listen_for_stops();
  libcs_exits[0] = reinterpret_cast<uintptr_t>(platform::next_definition("exit"));
  libcs_exits[1] = reinterpret_cast<uintptr_t>(real<void>(Function::quick_exit));
  register_exit_handlers();
}

}  // namespace tracelens
