#include "interpose/platform/forks.h"

#include <sys/mman.h>

#include "interpose/platform/platform.h"
#include "interpose/platform/system_calls_linux.h"

namespace tracelens::platform {
namespace {

constexpr int kWipeOnFork = 18;  // MADV_WIPEONFORK, from Linux 4.14.
constexpr uint64_t kMarkWord = 0xf02cedc41d0fa7e2;

uint64_t* memory_mark = nullptr;

// qemu-user takes any advice, and follows none.
bool pretends_to_take_advice(void* page) {
  constexpr int kNoSuchAdvice = -1;
  return system_call(SYS_madvise, page, page_size(), kNoSuchAdvice) == 0;
}

}  // namespace

ForkDetection detect_forks(void* state, size_t bytes) {
  if (system_call(SYS_madvise, state, bytes, kWipeOnFork) == 0) {
    return pretends_to_take_advice(state) ? ForkDetection::by_pid : ForkDetection::by_kernel;
  }
  return set_memory_mark() ? ForkDetection::by_pid_and_mark : ForkDetection::by_hooks;
}

bool set_memory_mark() {
  memory_mark = nullptr;
  auto* page = static_cast<uint64_t*>(map_private(page_size()));
  if (page == nullptr) return false;
  if (system_call(SYS_madvise, page, page_size(), MADV_DONTFORK) != 0) {
    unmap(page, page_size());
    return false;
  }
  *page = kMarkWord;
  memory_mark = page;
  return true;
}

bool has_memory_mark() {
  if (memory_mark == nullptr) return true;
  const ErrnoKeeper keeper;
  const auto address = reinterpret_cast<uintptr_t>(memory_mark);
  if (unsigned char flag = 0; !find_resident_pages(address, page_size(), &flag)) return errno != ENOMEM;
  // The child may have mapped something else in the gap.
  return is_readable(address) && *memory_mark == kMarkWord;
}

}  // namespace tracelens::platform
