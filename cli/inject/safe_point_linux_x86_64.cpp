// libc's functions have no names that could be relied on, so the stack is judged by its shape. It is safe if it reads,
// from the inside: perhaps a wait or a harmless call in libc, then the program's own code, then the start of the
// thread. A frame of libc's between two of the program's is a callback or a signal handler, which may run under any
// lock.
#include "cli/inject/safe_point.h"

#include <sys/syscall.h>

#include "cli/inject/system_calls.h"

namespace tracelens::inject {
namespace {

using Role = Target::Role;

struct StackShape {
  std::vector<Role> roles;  // Of each frame, innermost first.
  bool has_signal_frame = false;
  bool is_frameless = false;  // The innermost function has nothing on the stack.
};

bool is_signal_return(const RemoteMemory& memory, uint64_t address) {
  using namespace std::string_view_literals;
  const auto bytes = memory.read<std::array<char, 9>>(address);
  const std::string_view code(bytes.data(), bytes.size());
  // The system call rt_sigreturn, in its two encodings.
  return code == "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv || code.starts_with("\xb8\x0f\0\0\0\x0f\x05"sv);
}

// As far as the unwind tables go.
StackShape unwind(const Target& target, const user_regs_struct& all) {
  constexpr size_t kMostFrames = 256;
  constexpr uint64_t kLongestEntry = 128;
  constexpr unsigned kStack = 7;
  constexpr unsigned kPc = 16;
  std::array<uint64_t, kPc + 1> registers{all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi,
                                          all.rbp, all.rsp, all.r8,  all.r9,  all.r10, all.r11,
                                          all.r12, all.r13, all.r14, all.r15, all.rip};
  StackShape shape;
  while (shape.roles.size() < kMostFrames) {
    const uint64_t pc = registers[kPc] - (shape.roles.empty() ? 0 : 1);
    const Target::Module* module = target.module_at(pc);
    shape.roles.push_back(module != nullptr ? module->role : Role::program);
    const auto rule = module != nullptr ? module->rule_at(target.pid, pc, registers.size()) : std::nullopt;
    if (!rule || !rule->saved.contains(kPc)) {
      // The outermost frame may be the program's entry point, which called libc.
      if (shape.roles.size() > 1 && (rule || pc - target.entry_point < kLongestEntry)) shape.roles.pop_back();
      shape.has_signal_frame = is_signal_return(target.memory, registers[kPc]);
      break;
    }
    const uint64_t top = registers[rule->top_register] + rule->top_offset;
    if (shape.roles.size() == 1) shape.is_frameless = top == all.rsp + sizeof(uint64_t);
    for (const auto& [number, offset] : rule->saved) registers[number] = target.memory.read<uint64_t>(top + offset);
    registers[kStack] = top;
    if (registers[kPc] == 0) break;
    if (is_signal_return(target.memory, registers[kPc])) {
      shape.has_signal_frame = true;
      break;
    }
  }
  return shape;
}

// memcpy and its kin, in which some programs spend nearly all their time.
bool is_at_string_instruction(const RemoteMemory& memory, uint64_t pc) {
  const auto [first, second] = memory.read<std::array<uint8_t, 2>>(pc);
  const bool is_vector = first == 0x62 || first == 0xc4 || first == 0xc5;
  return is_vector || (first == 0xf3 && (second == 0xa4 || second == 0xaa));
}

// For a thread whose innermost `depth` frames are libc's, the vDSO's or a hook's.
bool is_harmless_call(const Target& target, const user_regs_struct& registers, const StackShape& shape, size_t depth) {
  const SystemCall call = SystemCall::of(registers);
  const bool is_called_directly = depth == 1 && shape.roles.size() > 1;
  if (shape.roles.front() == Role::tracer) return false;
  if (call.number < 0) {
    return is_called_directly && shape.is_frameless && is_at_string_instruction(target.memory, registers.rip);
  }
  const Wait wait = kind_of_wait(target, call);
  // The allocator reads some files under /proc and /sys, but those reads do not wait.
  if (wait != Wait::unsuitable && (was_interrupted(registers) || wait != Wait::goes_on)) return true;
  return is_called_directly && !manages_memory(call);
}

}  // namespace

bool is_at_safe_point(const Target& target, int64_t own_tid, const user_regs_struct& registers) {
  // A thread that libc did not start has no thread-local storage for it.
  if (target.memory.read<uint64_t>(registers.fs_base) != registers.fs_base || registers.fs_base == 0) return false;
  const std::vector<int64_t> holders = target.holders_of_loader();
  if (std::ranges::count(holders, own_tid) != 0 || std::ranges::count(holders, 0) != 0) return false;

  StackShape shape = unwind(target, registers);
  std::vector<Role>& roles = shape.roles;
  // A library may have much else in it beside an allocator, which waits for nothing but locks.
  const SystemCall call = SystemCall::of(registers);
  const bool waits_for_input = was_interrupted(registers) && kind_of_wait(target, call) != Wait::unsuitable &&
                               call.number != SYS_futex && call.number != SYS_restart_syscall &&
                               call.number != SYS_nanosleep && call.number != SYS_clock_nanosleep;
  if (waits_for_input) std::ranges::replace(roles, Role::allocator, Role::program);
  if (shape.has_signal_frame || std::ranges::count(roles, Role::allocator) != 0) return false;
  if (std::ranges::count(roles, Role::loader) != 0) return false;
  const auto own_code = std::ranges::find(roles, Role::program);
  const auto beyond = std::find_if(own_code, roles.end(), [](Role role) { return role != Role::program; });
  if (std::find(beyond, roles.end(), Role::program) != roles.end()) return false;
  return own_code == roles.begin() || is_harmless_call(target, registers, shape, own_code - roles.begin());
}

}  // namespace tracelens::inject
