// A program is about to restrict its own system calls, and with them ours.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "interpose/hooks/call.h"
#include "interpose/hooks/hooks.h"
#include "interpose/hooks/raw_calls_linux.h"
#include "interpose/link/bypass.h"
#include "interpose/link/environment.h"
#include "interpose/platform/seccomp_linux.h"
#include "interpose/record/stop.h"

namespace tracelens {
namespace {

using protocol::describe_call;
using protocol::SystemCall;

// From the kernel's linux/seccomp.h and linux/filter.h.
constexpr uint64_t kSetStrictMode = 0;
constexpr uint64_t kSetFilter = 1;
constexpr uint64_t kStrictMode = 1;
constexpr uint64_t kFilterMode = 2;
constexpr uint64_t kForAllThreads = 1;
constexpr uint64_t kReturnsListener = 8;
constexpr size_t kLongestFilter = 4096;
struct FilterProgram {
  uint16_t length;
  const platform::BpfInstruction* instructions;
};

enum class Change : uint8_t { none, filter, strict_mode, no_counter };

Change change_of(const SystemCall& call) {
  const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
  if (call.number == SYS_seccomp) {
    // With other arguments, libseccomp only asks whether the kernel has this call.
    if (uint32_t(first) == kSetStrictMode && uint32_t(second) == 0 && third == 0) return Change::strict_mode;
    return uint32_t(first) == kSetFilter && third != 0 ? Change::filter : Change::none;
  }
  if (call.number != SYS_prctl) return Change::none;
  if (int(first) == PR_SET_TSC && int(second) == PR_TSC_SIGSEGV) return Change::no_counter;
  if (int(first) != PR_SET_SECCOMP) return Change::none;
  return second == kStrictMode                 ? Change::strict_mode
         : second == kFilterMode && third != 0 ? Change::filter
                                               : Change::none;
}

// Empty if the kernel will refuse it.
std::span<const platform::BpfInstruction> instructions_at(uintptr_t address) {
  // An earlier filter may forbid the test. A bad pointer is then less likely than a good one.
  const auto is_readable = [](const void* start, size_t bytes) {
    return start != nullptr && !platform::is_unmapped(start) &&
           !platform::is_unmapped(static_cast<const char*>(start) + bytes - 1);
  };
  const auto* program = reinterpret_cast<const FilterProgram*>(address);
  if (!is_readable(program, sizeof *program) || program->length == 0 || program->length > kLongestFilter) return {};
  const std::span instructions(program->instructions, program->length);
  return is_readable(instructions.data(), instructions.size_bytes()) ? instructions : instructions.first(0);
}

// Events are ordered by the clock, so without it nothing can be recorded.
void do_without_clock() {
  if (ensure_joined()) stop_tracing(protocol::Abandoned::no_clock);
  inherited.has_no_clock = true;
  for (bool& is_on : inherited.settings.traced) is_on = false;
}

// With its rings and tables mapped, recording needs no system call.
void map_ahead(std::span<const platform::BpfInstruction> program) {
  constexpr uint32_t kSpareLanes = 32;
  constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  const bool can_map =
      platform::allows(program, describe_call(SYS_mmap, 0, 4096, PROT_READ | PROT_WRITE, kPrivate, -1));
  if (!can_map) inherited.live.reserve(TRACELENS_REAL(sbrk)(0));
  if (!can_map || !platform::allows(program, describe_call(SYS_mremap, 0, 0, 0, MREMAP_MAYMOVE))) {
    reserve_lanes(kSpareLanes);
  }
}

platform::Filter* prepare_for_filter(std::span<const platform::BpfInstruction> program, bool is_for_all_threads) {
  const platform::ErrnoKeeper keeper;
  if (this_thread().muted == 0 && ensure_joined()) {
    end_bypass();
    map_ahead(program);
    // The system's clock needs a call where the kernel does not trust the CPU's counter.
    const bool has_clock = platform::allows(program, describe_call(SYS_clock_gettime, CLOCK_MONOTONIC));
    if (inherited.settings.use_os_clock && !has_clock) do_without_clock();
  }
  for (const long needed : {SYS_getpid, SYS_gettid, SYS_rt_sigaction, SYS_rt_tgsigqueueinfo, SYS_rt_sigreturn}) {
    if (!platform::allows(program, {needed})) unwatch_crashes();
  }
  platform::Filter* filter = platform::obey_filter(program);
  platform::count_filters(1);
  describe_sandbox_for_children();
  if (wiped_on_fork.status == Status::tracing) prepare_for_stops();
  if (is_for_all_threads) platform::CheckedCalls::await_earlier();
  return filter;
}

long install_filter(const SystemCall& call, PassOn pass_on) {
  const std::span<const platform::BpfInstruction> program = instructions_at(call.arguments[2]);
  if (program.empty()) return pass_on(call);
  const uint64_t flags = call.number == SYS_seccomp ? call.arguments[1] : 0;
  platform::Filter* filter = prepare_for_filter(program, (flags & kForAllThreads) != 0);
  const long result = pass_on(call);
  // A positive result is a listener, or else the thread that kept the filter from being installed.
  if (result == 0 || (result > 0 && (flags & kReturnsListener) != 0)) return result;
  const platform::ErrnoKeeper keeper;
  if (filter != nullptr) filter->length = 0;
  platform::count_filters(-1);
  describe_sandbox_for_children();
  return result;
}

}  // namespace

bool changes_sandbox(const SystemCall& call) { return change_of(call) != Change::none; }

long change_sandbox(const SystemCall& call, PassOn pass_on) {
  if (!can_record_here()) return pass_on(call);
  start(Moment::may_allocate);
  const Change change = change_of(call);
  if (change == Change::filter) return install_filter(call, pass_on);
  // Strict mode forbids the CPU's counter too.
  do_without_clock();
  unwatch_crashes();
  if (change == Change::strict_mode) platform::refuse_all_calls();
  return pass_on(call);
}

}  // namespace tracelens
