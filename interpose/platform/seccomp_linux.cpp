#include "interpose/platform/seccomp_linux.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstring>

#include "interpose/platform/platform.h"
#include "interpose/protocol/clock.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::platform {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kArchitecture = 0xc000003e;  // AUDIT_ARCH_X86_64
#else
constexpr uint32_t kArchitecture = 0xc00000b7;  // AUDIT_ARCH_AARCH64
#endif

constexpr BpfInstruction kAlwaysKill{0x06, 0, 0, kSeccompKill};
constinit Filter refusal{nullptr, 1, &kAlwaysKill};

constinit std::atomic<const Filter*> newest = nullptr;
constinit std::atomic<uint32_t> filter_count = 0;
constinit std::atomic<protocol::SandboxBoard*> board = nullptr;

// Calls under way are counted by the parity of the era in which they were checked.
constinit std::atomic<uint32_t> era = 0;
constinit std::atomic<uint32_t> calls_under_way[2] = {};

template <class Fill>
Filter* add_filter(size_t length, Fill fill) {
  // Just as the loader maps memory, since the kernel may have this filter already.
  const long start = protocol::system_call(SYS_mmap, nullptr, sizeof(Filter) + length * sizeof(BpfInstruction),
                                           PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == -1) {
    refuse_all_calls();
    return nullptr;
  }
  auto* filter = reinterpret_cast<Filter*>(start);
  auto* instructions = reinterpret_cast<BpfInstruction*>(filter + 1);
  fill(instructions);
  filter->instructions = instructions;
  filter->length = length;
  filter->earlier = newest;
  while (!newest.compare_exchange_weak(filter->earlier, filter)) {
  }
  return filter;
}

constexpr char kDigits[] = "0123456789abcdef";

uint8_t value_of_digit(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

}  // namespace

bool allows(std::span<const BpfInstruction> program, const protocol::SystemCall& call) {
  BpfInput input{static_cast<int32_t>(call.number), kArchitecture, reinterpret_cast<uintptr_t>(protocol::enter_kernel)};
  memcpy(input.arguments, call.arguments, sizeof input.arguments);
  // Any other answer kills, raises a signal, tells a supervisor, or makes up a result.
  const uint32_t action = run_filter(program, input) & 0xffff0000;
  return action == kSeccompAllow || action == kSeccompLog;
}

bool is_allowed(const protocol::SystemCall& call) {
  if (const protocol::SandboxBoard* shared = board; shared != nullptr && shared->has_unknown_filter()) return false;
  // After Ctrl-Z and fg, the kernel goes on with a timed wait through another call.
  const bool may_restart = call.number == SYS_futex && call.arguments[1] == protocol::kFutexWait;
  for (const Filter* filter = newest; filter != nullptr; filter = filter->earlier) {
    const std::span program(filter->instructions, filter->length.load());
    if (program.empty()) continue;
    if (!allows(program, call) || (may_restart && !allows(program, {SYS_restart_syscall}))) return false;
  }
  return true;
}

long call_if_allowed(const protocol::SystemCall& call) {
  const CheckedCalls checked;
  return is_allowed(call) ? protocol::enter_kernel(call) : -protocol::kRefusedCall;
}

Filter* obey_filter(std::span<const BpfInstruction> program) {
  return add_filter(program.size(), [&](BpfInstruction* copy) { memcpy(copy, program.data(), program.size_bytes()); });
}

void refuse_all_calls() { newest = &refusal; }

uint32_t known_filter_count() { return filter_count; }

void count_filters(int change) {
  const uint32_t count = filter_count += change;
  if (protocol::SandboxBoard* shared = board) shared->known_filters = count;
}

void use_sandbox_board(protocol::SandboxBoard* shared) {
  board = shared;
  count_filters(0);
}

void note_refused_probe() {
  if (protocol::SandboxBoard* shared = board) shared->has_refused_probe = 1;
}

CheckedCalls::CheckedCalls() : ticket_(begin()) {}
CheckedCalls::~CheckedCalls() { end(ticket_); }

uint32_t CheckedCalls::begin() {
  const uint32_t ticket = era % 2;
  ++calls_under_way[ticket];
  return ticket;
}

void CheckedCalls::end(uint32_t ticket) { --calls_under_way[ticket]; }

void CheckedCalls::await_earlier() {
  // A count never falls if its thread was left behind by a fork. Our longest call is a nap of 100 ms.
  constexpr uint64_t kPatienceNs = 250'000'000;
  std::atomic<uint32_t>& count = calls_under_way[era++ % 2];
  if (count == 0) return;
  const uint64_t deadline_ns = protocol::monotonic_ns() + kPatienceNs;
  for (uint32_t seen = 0; (seen = count) != 0 && protocol::monotonic_ns() < deadline_ns;) {
    protocol::sleep_on(count, seen, 200'000);
  }
}

size_t describe_filters(char* text, size_t capacity) {
  // The kernel refuses to start a program with a variable of more than 128 KiB.
  constexpr size_t kLongest = 100'000;
  const auto length_from = [](const Filter* filter) {
    size_t length = sizeof "4294967295";
    for (; filter != nullptr; filter = filter->earlier) length += 1 + 2 * sizeof(BpfInstruction) * filter->length;
    return length;
  };
  const Filter* first = newest;
  if (length_from(first) > kLongest) first = &refusal;
  const size_t length = length_from(first);
  if (length > capacity) return length;
  text += snprintf(text, capacity, "%u", known_filter_count());
  for (const Filter* filter = first; filter != nullptr; filter = filter->earlier) {
    *text++ = ':';
    const auto* bytes = reinterpret_cast<const uint8_t*>(filter->instructions);
    for (const uint8_t byte : std::span(bytes, filter->length * sizeof(BpfInstruction))) {
      *text++ = kDigits[byte / 16];
      *text++ = kDigits[byte % 16];
    }
  }
  *text = '\0';
  return length;
}

void obey_described_filters(const char* text) {
  count_filters(leading_number(text));
  while ((text = strchr(text, ':')) != nullptr) {
    const size_t length = strspn(++text, kDigits) / 2 / sizeof(BpfInstruction);
    add_filter(length, [&](BpfInstruction* instructions) {
      for (uint8_t& byte : std::span(reinterpret_cast<uint8_t*>(instructions), length * sizeof *instructions)) {
        byte = value_of_digit(text[0]) * 16 + value_of_digit(text[1]);
        text += 2;
      }
    });
  }
}

}  // namespace tracelens::platform
