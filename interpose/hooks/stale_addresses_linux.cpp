#include "interpose/hooks/stale_addresses.h"

#include "interpose/hooks/real.h"
#include "interpose/link/state.h"
#include "interpose/protocol/clock.h"

namespace tracelens {
namespace {

using AnyWord [[gnu::may_alias, gnu::aligned(1)]] = uintptr_t;

constexpr uintptr_t kAddressLimit = uintptr_t{1} << 48;
constexpr size_t kSmallBlock = 256;

// Well below every block so far. Smaller words are numbers.
constinit std::atomic<uintptr_t> lowest_address = kAddressLimit;
size_t (*usable_size)(void*);

// A program can take large buffers far faster than they can be searched, and use little of each. So each thread has an
// allowance for them, which comes back at a rate that costs about half a percent of its time.
bool take_allowance(size_t bytes) {
  constexpr uint32_t kAllowance = 8 << 20;
  constexpr uint32_t kRefusalsPerLook = 16;  // Reading the clock is not free either.
  constexpr uint64_t kTicksPerByte = 32;
  ThreadState& thread = this_thread();
  if (thread.bytes_cleared >= kAllowance) {
    if (++thread.bytes_cleared % kRefusalsPerLook != 0) return false;
    const auto now = static_cast<uint64_t>(protocol::now(inherited.settings));
    const uint64_t earned = (now - thread.cleared_since) / kTicksPerByte;
    thread.cleared_since = now;
    thread.bytes_cleared -= earned < thread.bytes_cleared ? earned : thread.bytes_cleared;
    if (thread.bytes_cleared >= kAllowance) return false;
  }
  thread.bytes_cleared += bytes;
  return true;
}

// It writes only where it must, as the page may be shared with a parent.
void clear_sparingly(char* start, const char* end, uintptr_t lowest) {
  for (auto* word = reinterpret_cast<AnyWord*>(start); reinterpret_cast<char*>(word + 1) <= end; ++word) {
    if (*word - lowest < kAddressLimit - lowest) *word = 0;
  }
}

[[gnu::noinline]] void clear_large_range(char* block, size_t from, size_t to, uintptr_t lowest) {
  constexpr size_t kSmallestPage = 4096;
  constexpr uintptr_t kIsMapped = 2;
  if (to - from <= kSmallestPage) {
    if (take_allowance(to - from)) clear_sparingly(block + from, block + to, lowest);
    return;
  }
  // What glibc has just mapped is zero.
  if (!inherited.allocator_is_foreign && (reinterpret_cast<AnyWord*>(block)[-1] & kIsMapped) != 0) return;
  if (take_allowance(kSmallestPage)) clear_sparingly(block + from, block + from + kSmallestPage, lowest);
}

}  // namespace

void start_clearing_stale_addresses() {
  stale_addresses_are_cleared = !inherited.skips_unknown_frees;
  void* const function = real_functions[protocol::index(Function::malloc_usable_size)];
  // That of another library would not know the allocator's blocks.
  if (stale_addresses_are_cleared && inherited.allocator.contains(reinterpret_cast<uintptr_t>(function))) {
    usable_size = reinterpret_cast<size_t (*)(void*)>(function);
  }
}

void clear_range_of_stale_addresses(void* block, size_t from, size_t to) {
  uintptr_t lowest = lowest_address.load(std::memory_order_relaxed);
  if (const uintptr_t half = reinterpret_cast<uintptr_t>(block) / 2; half < lowest) [[unlikely]] {
    lowest = half / 4096 * 4096;
    lowest_address.store(lowest, std::memory_order_relaxed);
  }
  // Whole words alone, since the block may end where a guard starts.
  from = (from + sizeof(AnyWord) - 1) / sizeof(AnyWord) * sizeof(AnyWord);
  if (to > from + kSmallBlock) return clear_large_range(static_cast<char*>(block), from, to, lowest);
  for (; from + sizeof(AnyWord) <= to; from += sizeof(AnyWord)) {
    auto* word = reinterpret_cast<AnyWord*>(static_cast<char*>(block) + from);
    // No branch, which would often be mispredicted.
    *word &= -static_cast<uintptr_t>(*word - lowest >= kAddressLimit - lowest);
  }
}

size_t bytes_kept_by_realloc(void* block) { return usable_size != nullptr ? usable_size(block) : SIZE_MAX; }

}  // namespace tracelens
