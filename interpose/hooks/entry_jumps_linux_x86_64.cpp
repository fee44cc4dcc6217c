// Other threads may be anywhere in these functions, so only the first instruction is changed, by one store. A jump
// takes five bytes, and that instruction is often shorter. The jump's last bytes are then those of the next
// instructions, as they are, and our code is mapped wherever that makes the jump lead.
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "interpose/hooks/entry_jumps.h"
#include "interpose/hooks/real.h"
#include "interpose/link/state.h"
#include "interpose/platform/system_calls_linux.h"
#include "interpose/unwind/instruction_x86_64.h"

namespace tracelens {
namespace {

using protocol::system_call;

constexpr uintptr_t kCodePage = 4096;
constexpr unsigned kJumpBytes = 5;
constexpr unsigned kFarJumpBytes = 14;
constexpr unsigned kLandingBytes = 2 * kFarJumpBytes + 4;  // To the hook; then the first instruction, and back.

struct EntryJump {
  Function function;
  uintptr_t* entry;
  uintptr_t own_word;
  uintptr_t jumping_word;
  uintptr_t landing;  // 0 if there is no jump.
};

// An allocation that is seen needs its free to be seen too, so the last two are of no use without the first two.
EntryJump entry_jumps[] = {{Function::free}, {Function::realloc}, {Function::malloc}, {Function::calloc}};
constexpr size_t kNeededJumps = 2;

uintptr_t landing_pages[2 * std::size(entry_jumps)];
size_t landing_page_count = 0;

// One that works anywhere, and is shorter than a jump: push, endbr64, or arithmetic on registers.
bool can_be_moved(const unwind::Instruction& instruction) {
  constexpr unsigned kEndBranch = unwind::Instruction::kEscaped + 0x1e;
  constexpr unsigned kOnRegisters[] = {0x31, 0x83, 0x85, 0x89, 0x8b, kEndBranch};
  const bool is_push = instruction.opcode >= 0x50 && instruction.opcode <= 0x57;
  return instruction.length != 0 && instruction.length < kJumpBytes &&
         (is_push || (instruction.mode == 3 && std::ranges::count(kOnRegisters, instruction.opcode) != 0));
}

bool is_kept_for_main_stack(uintptr_t address) {
  constexpr uint64_t kLargestStack = uint64_t{64} << 30;
  constexpr uint64_t kMargin = uint64_t{256} << 20;
  rlimit limit{RLIM_INFINITY};
  system_call(SYS_prlimit64, 0, RLIMIT_STACK, nullptr, &limit);
  return address + std::min<uint64_t>(limit.rlim_cur, kLargestStack) + kMargin > getauxval(AT_RANDOM);
}

bool take_landing_page(uintptr_t page) {
  const auto end = landing_pages + landing_page_count;
  if (std::find(landing_pages, end, page) != end) return true;
  if (landing_page_count == std::size(landing_pages) || is_kept_for_main_stack(page)) return false;
  // Without MAP_FIXED the address is a wish, which the kernel grants only where nothing is mapped.
  const long got = system_call(SYS_mmap, page, kCodePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
  if (got != -1 && uintptr_t(got) != page) system_call(SYS_munmap, got, kCodePage);
  if (uintptr_t(got) == page) landing_pages[landing_page_count++] = page;
  return uintptr_t(got) == page;
}

bool take_landing(uintptr_t address) {
  for (const EntryJump& other : entry_jumps) {
    if (address - other.landing + kLandingBytes < 2 * kLandingBytes) return false;
  }
  return take_landing_page(address & -kCodePage) && take_landing_page((address + kLandingBytes - 1) & -kCodePage);
}

// A prefix that a jump ignores moves it over other bytes, which gives it other places to lead to.
void find_landing(EntryJump& jump, unsigned length) {
  constexpr uint8_t kIgnoredPrefix = 0x48;
  constexpr uint8_t kJump = 0xe9;
  for (unsigned prefixes = 0; prefixes < length; ++prefixes) {
    for (const uint8_t free_byte : {0x00, 0x40, 0x80, 0xc0}) {
      uint8_t code[sizeof jump.own_word];
      memcpy(code, &jump.own_word, sizeof code);
      memset(code, kIgnoredPrefix, prefixes);
      code[prefixes] = kJump;
      memset(code + prefixes + 1, free_byte, length - prefixes - 1);
      int32_t distance = 0;
      memcpy(&distance, code + prefixes + 1, sizeof distance);
      const uintptr_t landing = reinterpret_cast<uintptr_t>(jump.entry) + prefixes + kJumpBytes + distance;
      if (!take_landing(landing)) continue;
      memcpy(&jump.jumping_word, code, sizeof code);
      jump.landing = landing;
      return;
    }
  }
}

uint8_t* write_far_jump(uint8_t* code, const void* to) {
  constexpr uint8_t kThroughNextWord[] = {0xff, 0x25, 0, 0, 0, 0};
  memcpy(code, kThroughNextWord, sizeof kThroughNextWord);
  memcpy(code + sizeof kThroughNextWord, &to, sizeof to);
  return code + kFarJumpBytes;
}

void prepare_jump(EntryJump& jump) {
  const auto* start = static_cast<const uint8_t*>(real_functions[protocol::index(jump.function)]);
  const unwind::Instruction first(start);
  jump.entry = reinterpret_cast<uintptr_t*>(const_cast<uint8_t*>(start));
  if (reinterpret_cast<uintptr_t>(start) % sizeof *jump.entry != 0 || !can_be_moved(first)) return;
  jump.own_word = *jump.entry;
  find_landing(jump, first.length);
  if (jump.landing == 0) return;
  const void* hook = platform::exported_function(inherited.tracer, protocol::info(jump.function).name);
  uint8_t* code = write_far_jump(reinterpret_cast<uint8_t*>(jump.landing), hook);
  memcpy(code, start, first.length);
  write_far_jump(code + first.length, start + first.length);
}

}  // namespace

void prepare_entry_jumps() {
  if (inherited.allocator_is_foreign) return;
  for (EntryJump& jump : entry_jumps) prepare_jump(jump);
  bool is_usable =
      std::all_of(entry_jumps, entry_jumps + kNeededJumps, [](const auto& jump) { return jump.landing != 0; });
  for (const uintptr_t page : std::span(landing_pages, landing_page_count)) {
    is_usable = is_usable && system_call(SYS_mprotect, page, kCodePage, PROT_READ | PROT_EXEC) == 0;
  }
  if (!is_usable) {
    for (const uintptr_t page : std::span(landing_pages, landing_page_count)) system_call(SYS_munmap, page, kCodePage);
    for (EntryJump& jump : entry_jumps) jump.landing = 0;
    return;
  }
  // realloc calls malloc and free directly, and so will reach their hooks.
  inherited.allocator_reaches_hooks = true;
  for (const EntryJump& jump : entry_jumps) {
    if (jump.landing != 0)
      real_functions[protocol::index(jump.function)] = reinterpret_cast<void*>(jump.landing + kFarJumpBytes);
  }
}

void install_entry_jumps() {
  for (const EntryJump& jump : entry_jumps) {
    if (jump.landing == 0) continue;
    // A debugger or a probe may have put a breakpoint there.
    if (*jump.entry == jump.own_word) platform::overwrite_word(inherited.libc, jump.entry, jump.jumping_word);
    if (*jump.entry != jump.jumping_word) return;
  }
}

void remove_entry_jumps() {
  for (const EntryJump& jump : entry_jumps) {
    if (jump.landing != 0 && *jump.entry == jump.jumping_word)
      platform::overwrite_word(inherited.libc, jump.entry, jump.own_word);
  }
}

}  // namespace tracelens
