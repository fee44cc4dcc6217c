// The last thing that a traced process does.
#include "interpose/hooks/exit.h"

#include "interpose/hooks/children.h"
#include "interpose/hooks/hooks.h"
#include "interpose/hooks/real.h"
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

}  // namespace

[[gnu::noinline]] void finish_process(int status) {
  cpu::Registers registers{};
  cpu::capture(registers);
  const platform::ErrnoKeeper keeper;
  start();
  if (this_thread().muted != 0 || !ensure_joined() || is_vfork_child()) return;
  listen_for_stops();
  unwind_to_program(registers);
  uintptr_t preserved[std::size(cpu::kPreservedByCalls) + 1] = {registers.value[cpu::kStackPointer]};
  for (size_t count = 1; const unsigned number : cpu::kPreservedByCalls) preserved[count++] = registers.value[number];
  protocol::StoppedThread thread = describe_this_thread();
  thread.stack_pointer = platform::is_on_signal_stack() ? 0 : registers.value[cpu::kStackPointer];
  thread.registers = reinterpret_cast<uintptr_t>(preserved);
  thread.register_bytes = sizeof preserved;
  {
    HookScope scope{unwind::caller_frame()};
    if (!scope) return;
    const protocol::Word sender[] = {0};
    scope.send(protocol::MessageType::thread_named, sender, platform::thread_name().text);
    const protocol::Word fields[] = {protocol::Word(status & 0xff), reinterpret_cast<uintptr_t>(&thread)};
    scope.send(protocol::MessageType::exiting, fields);
  }
  await_exit_answer();
}

void watch_exit() {
  listen_for_stops();
  libcs_exits[0] = reinterpret_cast<uintptr_t>(platform::next_definition("exit"));
  libcs_exits[1] = reinterpret_cast<uintptr_t>(real<void>(Function::quick_exit));
  register_exit_handlers();
}

}  // namespace tracelens
