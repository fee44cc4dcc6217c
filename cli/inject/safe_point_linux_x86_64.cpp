// libc's functions have no names that could be relied on, so the stack is judged by its shape. It is safe if it reads,
// from the inside: perhaps a wait or a harmless call in libc, then the program's own code, then the start of the
// thread. A frame of libc's between two of the program's is a callback, which may run under any lock. A signal handler
// holds what the code that it interrupted holds, so that code is judged too: PostgreSQL forks its workers in handlers,
// and they never return from them.
#include "cli/inject/safe_point.h"

#include <sys/syscall.h>
#include <ucontext.h>

#include "cli/inject/stub.h"
#include "cli/inject/system_calls.h"
#include "interpose/protocol/cut_transfer_linux.h"

namespace tracelens::inject {
namespace {

using Role = Target::Role;

using Registers = std::array<uint64_t, 17>;  // By DWARF's numbers.
constexpr unsigned kStack = 7;
constexpr unsigned kPc = 16;

// Of a stack as far as the first signal handler's frame.
struct StackShape {
  std::vector<Role> roles;  // Of each frame, innermost first.
  std::vector<uint64_t> pcs;
  uint64_t signal_context = 0;  // Where the kernel has saved what that handler interrupted.
  bool is_frameless = false;    // The innermost function has nothing on the stack.
};

bool is_signal_return(const RemoteMemory& memory, uint64_t address) {
  using namespace std::string_view_literals;
  const auto bytes = memory.read<std::array<char, 9>>(address);
  const std::string_view code(bytes.data(), bytes.size());
  // The system call rt_sigreturn, in its two encodings.
  return code == "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv || code.starts_with("\xb8\x0f\0\0\0\x0f\x05"sv);
}

// A thread that is finishing a transfer for us holds what it held in the first call, so that is where it is put.
void skip_rests_of_transfers(const RemoteMemory& memory, Registers& registers) {
  using protocol::RestOfTransfer;
  constexpr std::array<uint8_t, 5> kCallOfRoutine{0x8b, 0x04, 0x24, 0x0f, 0x05};
  while (memory.read<std::array<uint8_t, 5>>(registers[kPc] - kCallOfRoutine.size()) == kCallOfRoutine) {
    const auto rest = memory.read<RestOfTransfer>(registers[kStack]);
    if (rest.message.buffers != registers[kStack] + offsetof(RestOfTransfer, buffer)) return;
    registers[kPc] = rest.pc;
    registers[kStack] += kRedZone + sizeof rest;
  }
}

// As far as the unwind tables go.
StackShape unwind(const Target& target, Registers registers) {
  constexpr size_t kMostFrames = 256;
  constexpr uint64_t kLongestEntry = 128;
  skip_rests_of_transfers(target.memory, registers);
  StackShape shape;
  while (shape.roles.size() < kMostFrames) {
    if (is_signal_return(target.memory, registers[kPc])) {
      shape.signal_context = registers[kStack];
      break;
    }
    const uint64_t pc = shape.pcs.emplace_back(registers[kPc] - (shape.roles.empty() ? 0 : 1));
    const Target::Module* module = target.module_at(pc);
    // The stub is in some module's padding, and has no unwind table that would show what it has interrupted.
    if (module != nullptr && module->padding().contains(pc)) return {};
    shape.roles.push_back(module != nullptr ? module->role : Role::program);
    const auto rule = module != nullptr ? module->rule_at(target.pid, pc, registers.size()) : std::nullopt;
    if (!rule || !rule->saved.contains(kPc)) {
      // The outermost frame may be the program's entry point, which called libc.
      if (shape.roles.size() > 1 && (rule || pc - target.entry_point < kLongestEntry)) shape.roles.pop_back();
      break;
    }
    const uint64_t top = registers[rule->top_register] + rule->top_offset;
    if (shape.roles.size() == 1) shape.is_frameless = top == registers[kStack] + sizeof(uint64_t);
    for (const auto& [number, offset] : rule->saved) registers[number] = target.memory.read<uint64_t>(top + offset);
    registers[kStack] = top;
    if (registers[kPc] == 0) break;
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

// The number of frames inside the program's own code. Nothing if that code may run under a lock of libc's.
std::optional<size_t> depth_in_libc(const std::vector<Role>& roles) {
  if (roles.empty() || std::ranges::count(roles, Role::allocator) + std::ranges::count(roles, Role::loader) != 0) {
    return std::nullopt;
  }
  const auto own_code = std::ranges::find(roles, Role::program);
  const auto beyond = std::find_if(own_code, roles.end(), [](Role role) { return role != Role::program; });
  if (std::find(beyond, roles.end(), Role::program) != roles.end()) return std::nullopt;
  return own_code - roles.begin();
}

// The functions in which a program lets its signals in. None takes a lock.
bool is_in_wait_for_signals(const Target& target, uint64_t pc) {
  constexpr std::array kWaits{"select",      "pselect",    "poll",  "ppoll",       "epoll_wait",
                              "epoll_pwait", "sigsuspend", "pause", "sigprocmask", "pthread_sigmask"};
  const Target::Module* module = target.module_at(pc);
  return module != nullptr && module->role == Role::libc && std::ranges::any_of(kWaits, [&](const char* name) {
           return module->find(target.memory, name).value_or(inspect::Span{}).contains(pc);
         });
}

// Whether what the running signal handlers have interrupted holds no lock. `context` is that of the innermost, or 0.
bool are_handlers_harmless(const Target& target, uint64_t context) {
  constexpr int kMostHandlers = 4;
  constexpr int kSavedAs[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                              REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (int handlers = 0; context != 0; ++handlers) {
    // While the stub is on its own stack, the kernel would take a signal stack to be free.
    const auto signal_stack = target.memory.read<stack_t>(context + offsetof(ucontext_t, uc_stack));
    const bool is_on_signal_stack = context - reinterpret_cast<uintptr_t>(signal_stack.ss_sp) < signal_stack.ss_size;
    if (handlers == kMostHandlers || is_on_signal_stack) return false;
    const auto saved = target.memory.read<mcontext_t>(context + offsetof(ucontext_t, uc_mcontext));
    Registers registers{};
    std::ranges::transform(kSavedAs, registers.begin(), [&](int place) { return saved.gregs[place]; });
    const StackShape shape = unwind(target, registers);
    const std::optional<size_t> depth = depth_in_libc(shape.roles);
    if (!depth || *depth == shape.roles.size()) return false;
    if (*depth > 0 && !is_in_wait_for_signals(target, shape.pcs[*depth - 1])) return false;
    context = shape.signal_context;
  }
  return true;
}

}  // namespace

bool is_at_safe_point(const Target& target, int64_t own_tid, const user_regs_struct& registers) {
  // A thread that libc did not start has no thread-local storage for it.
  if (target.memory.read<uint64_t>(registers.fs_base) != registers.fs_base || registers.fs_base == 0) return false;
  const std::vector<int64_t> holders = target.holders_of_loader();
  if (std::ranges::count(holders, own_tid) != 0 || std::ranges::count(holders, 0) != 0) return false;

  const user_regs_struct& all = registers;
  StackShape shape = unwind(target, {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp, all.r8,
                                     all.r9, all.r10, all.r11, all.r12, all.r13, all.r14, all.r15, all.rip});
  // A library may have much else in it beside an allocator, which waits for nothing but locks.
  const SystemCall call = SystemCall::of(registers);
  const bool waits_for_input = was_interrupted(registers) && kind_of_wait(target, call) != Wait::unsuitable &&
                               call.number != SYS_futex && call.number != SYS_restart_syscall &&
                               call.number != SYS_nanosleep && call.number != SYS_clock_nanosleep;
  if (waits_for_input) std::ranges::replace(shape.roles, Role::allocator, Role::program);
  const std::optional<size_t> depth = depth_in_libc(shape.roles);
  if (!depth || !are_handlers_harmless(target, shape.signal_context)) return false;
  return *depth == 0 || is_harmless_call(target, registers, shape, *depth);
}

}  // namespace tracelens::inject
