#include "interpose/hooks/stale_addresses.h"

#include <algorithm>
#include <cstring>

#include "interpose/hooks/heap.h"
#include "interpose/hooks/real.h"
#include "interpose/hooks/stale_words.h"
#include "interpose/record/clearing_allowance.h"
#include "interpose/record/hook_scope.h"

namespace tracelens {
namespace {

using stale_words::clear_sparingly;

constexpr uintptr_t kAddressLimit = uintptr_t{1} << 48;
constexpr size_t kWordBytes = sizeof(stale_words::Word);
constexpr size_t kSmallBlock = 256;
constexpr size_t kAlwaysSearched = 1024;

// Well below every block so far. Smaller words are numbers.
constinit std::atomic<uintptr_t> lowest_address = kAddressLimit;
size_t (*usable_size)(void*);
bool is_enabled = false;
bool is_debugging_allocator = false;
// Asking tcmalloc for a size starts its initialisation, which may be what is allocating. Its constructors run before
// ours.
bool may_ask_allocator = false;
__attribute__((constructor)) void note_ready_allocator() { may_ask_allocator = true; }
constinit std::atomic<uint32_t> searches = 0;
// Whether the CPU can clear with masks, and whether that then takes a size from glibc's header and no other test.
enum class Masks : uint8_t { no, yes, by_header };
constinit std::atomic<Masks> masks = Masks::no;
// Before glibc 2.34, debugging aids and programs can take malloc over through this, and lay blocks out differently.
constexpr void* kNoHook = nullptr;
void* const* malloc_hook = &kNoHook;

// glibc's word before a block: the size of its chunk, with flags. 0 if there is none that may be read, as when the
// address has a memory tag.
uintptr_t header_of(const void* block) {
  const bool is_readable =
      !inherited.allocator_is_foreign && *malloc_hook == nullptr && reinterpret_cast<uintptr_t>(block) < kAddressLimit;
  return is_readable ? static_cast<const stale_words::Word*>(block)[-1] : 0;
}
constexpr uintptr_t kIsMapped = 2;

// The scan reads a block's slack in a program that asks for usable sizes, which it may only begin to do later.
// And realloc copies the slack into the middle of a larger block.
size_t size_with_slack(void* block, size_t size) {
  if (const uintptr_t header = header_of(block); header != 0) {
    return (header & kIsMapped) != 0 ? size : (header & -sizeof header) - sizeof header;
  }
  if (usable_size == nullptr || !may_ask_allocator) return size;
  return std::max(size, call_allocator([=] { return usable_size(block); }));
}

// Reading a page that was never touched would make the kernel map it. False if the kernel does not tell.
bool clear_resident_pages(char* start, char* end, uintptr_t lowest) {
  constexpr size_t kCostOfAsking = 8192;  // As many bytes take as long to search.
  const platform::ErrnoKeeper keeper;
  const size_t page_bytes = platform::page_size();
  unsigned char is_resident[128];
  for (char* page = start - reinterpret_cast<uintptr_t>(start) % page_bytes; page < end;) {
    const size_t count = std::min(sizeof is_resident, (end - page + page_bytes - 1) / page_bytes);
    clearing_allowance::take(kCostOfAsking, end - start);
    if (!platform::find_resident_pages(reinterpret_cast<uintptr_t>(page), count * page_bytes, is_resident))
      return false;
    for (size_t number = 0; number < count; ++number, page += page_bytes) {
      if ((is_resident[number] & 1) == 0) continue;
      clearing_allowance::take(page_bytes, end - start);
      clear_sparingly(std::max(page, start), std::min(page + page_bytes, end), lowest);
    }
  }
  return true;
}

// False if it was not searched.
bool clear_large_range(char* start, size_t bytes, uintptr_t lowest) {
  constexpr size_t kSmallestPage = 4096;
  // Only asking which pages are resident takes a millisecond for each GiB.
  constexpr size_t kLargestSearched = size_t{16} << 30;
  if (bytes > kLargestSearched && !inherited.settings.clears_every_block) return false;
  if (bytes > kAlwaysSearched && !clearing_allowance::is_left()) return false;
  // The pages at the ends are shared with other blocks or their headers.
  const size_t before_page = -reinterpret_cast<uintptr_t>(start) % kSmallestPage;
  if (bytes > kSmallestPage && bytes >= before_page + kSmallestPage)
    return clear_resident_pages(start, start + bytes, lowest);
  if (bytes > kAlwaysSearched) clearing_allowance::take(bytes, bytes);
  clear_sparingly(start, start + bytes, lowest);
  return true;
}

[[gnu::noinline]] void clear_unusual_range(void* given, size_t from, size_t to, uintptr_t lowest, Heap heap) {
  const HeldBlock block(given);
  // What glibc has just mapped is zero.
  if (heap == Heap::libc && (header_of(block) & kIsMapped) != 0) return;
  if (clear_large_range(static_cast<char*>(static_cast<void*>(block)) + from, to - from, lowest)) return;
  if (HookScope scope{unwind::caller_frame()}) scope.advise(protocol::Advice::not_cleared, ~block.address(), to);
}

// The search spills addresses inside the block, and a suspended fiber's stack is scanned with its dead frames.
[[gnu::noinline]] void erase_frames_of_search() {
  constexpr size_t kPairs = 512 / sizeof(stale_words::Pair);
  [[maybe_unused]] volatile stale_words::Pair frames[kPairs];
#pragma GCC unroll 32
  for (size_t number = 0; number < kPairs; ++number) frames[number] = stale_words::Pair{};
}

[[gnu::always_inline]] inline void clear_range(void* block, size_t from, size_t to, Heap heap) {
  uintptr_t lowest = lowest_address.load(std::memory_order_relaxed);
  if (const uintptr_t half = reinterpret_cast<uintptr_t>(block) / 2; half < lowest) [[unlikely]] {
    lowest = half / 4096 * 4096;
    lowest_address.store(lowest, std::memory_order_relaxed);
  }
  if (heap == Heap::libc) to = size_with_slack(block, to);
  // Whole words alone, since the block may end where a guard starts.
  from = (from + kWordBytes - 1) / kWordBytes * kWordBytes;
  to = to / kWordBytes * kWordBytes;
  if (to <= from) return;
  // Writing every word is faster than choosing, and glibc's headers have touched the pages of all small blocks anyway.
  const bool is_glibcs = heap == Heap::libc && !inherited.allocator_is_foreign;
  if (to - from > (is_glibcs ? kAlwaysSearched : kSmallBlock)) {
    clear_unusual_range(block, from, to, lowest, heap);
    return erase_frames_of_search();
  }
  char* const start = static_cast<char*>(block);
  if (masks.load(std::memory_order_relaxed) != Masks::no && reinterpret_cast<uintptr_t>(block) % kWordBytes == 0) {
    return stale_words::clear_with_masks(start + from, (to - from) / kWordBytes, lowest);
  }
  if (to - from == kWordBytes) return clear_sparingly(start + from, start + to, lowest);
  for (; to - from > stale_words::kMostAtOnce; from += stale_words::kLine) {
    stale_words::clear_at_once(start + from, stale_words::kLine, lowest);
  }
  stale_words::clear_at_once(start + from, to - from, lowest);
}

[[gnu::noinline]] void clear_any_range(void* block, size_t from, size_t to, Heap heap) {
  clear_range(block, from, to, heap);
  cpu::erase_scratch_registers();
  // In a virtual machine, asking the CPU takes as long as thousands of searches, so a short program never does.
  constexpr uint32_t kSearchesBeforeAsking = 4096;
  if (searches.load(std::memory_order_relaxed) < kSearchesBeforeAsking && ++searches == kSearchesBeforeAsking) {
    const bool has_headers = !inherited.allocator_is_foreign && malloc_hook == &kNoHook;
    if (stale_words::find_wide_vectors()) masks = has_headers ? Masks::by_header : Masks::yes;
  }
}

}  // namespace

void start_clearing_stale_addresses() {
  is_enabled = inherited.settings.sample_bytes == 0 && !inherited.heap_is_hidden && inherited.settings.scans_at_exit;
  masks = Masks::no;
  searches = 0;
  is_debugging_allocator = is_enabled && strstr(inherited.allocator.path, "_debug.so") != nullptr;
  // _Fork came with 2.34. A lookup that fails would leave a message for the program's dlerror.
  if (!inherited.allocator_is_foreign && platform::redirect_definition(inherited.libc, "_Fork", nullptr) == nullptr) {
    if (void* hook = platform::next_definition("__malloc_hook")) malloc_hook = static_cast<void* const*>(hook);
  }
  void* const function = real_functions[protocol::index(Function::malloc_usable_size)];
  // That of another library would not know the allocator's blocks.
  if (is_enabled && inherited.allocator.contains(reinterpret_cast<uintptr_t>(function))) {
    usable_size = reinterpret_cast<size_t (*)(void*)>(function);
  }
}

void clear_stale_addresses(void* block, size_t from, size_t to, Heap heap) {
  const auto address = reinterpret_cast<uintptr_t>(block);
  const uintptr_t lowest = lowest_address.load(std::memory_order_relaxed);
  if (masks.load(std::memory_order_relaxed) == Masks::by_header && heap == Heap::libc &&
      address / 2 - lowest < kAddressLimit / 2 - lowest) [[likely]] {
    const size_t first = (from + kWordBytes - 1) / kWordBytes;
    const size_t words = static_cast<const stale_words::Word*>(block)[-1] / kWordBytes - 1;
    if (words <= kAlwaysSearched / kWordBytes && first < words) [[likely]] {
      return stale_words::clear_with_masks(static_cast<stale_words::Word*>(block) + first, words - first, lowest);
    }
  }
  if (is_enabled) clear_any_range(block, from, to, heap);
}

// jemalloc leaves pvalloc to libc. tcmalloc's debug build overstates the slack of aligned blocks.
bool knows_slack(Function function) {
  const auto provider = reinterpret_cast<uintptr_t>(real_functions[protocol::index(function)]);
  const bool is_libcs_too = function >= Function::posix_memalign && function <= Function::pvalloc;
  return !is_debugging_allocator && (!is_libcs_too || inherited.allocator.contains(provider));
}

size_t bytes_kept_by_realloc(void* block) { return usable_size != nullptr ? usable_size(block) : SIZE_MAX; }

}  // namespace tracelens
