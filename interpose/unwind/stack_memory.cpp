#include "interpose/unwind/stack_memory.h"

#include <cstring>

#include "interpose/os/os.h"

namespace tracelens::unwind {

bool ThreadStack::extend_to(uintptr_t sp) {
  constexpr uintptr_t kPage = 4096;
  constexpr uintptr_t kLargestStep = uintptr_t{64} << 20;
  if (sp >= high_) {
    const uintptr_t top = os::stack_top_above(sp);
    if (top <= sp) return false;
    low_ = high_ = top;
    floor_ = 0;
  }
  if (sp < floor_ || low_ - sp > kLargestStep) return false;
  // Upwards, since a probe just below the main thread's stack would grow it.
  for (uintptr_t page = (sp / kPage + 1) * kPage; page < low_; page += kPage) {
    if (!os::is_readable(page)) {
      floor_ = page + kPage;
      return false;
    }
  }
  low_ = sp / kPage * kPage;
  return true;
}

bool ProbedMemory::is_readable(uintptr_t address) {
  if (address / kPage == last_page_ || stack_.contains(address)) return true;
  if (!os::is_readable(address)) return false;
  last_page_ = address / kPage;
  return true;
}

bool ProbedMemory::read(uintptr_t address, uintptr_t& value) {
  if (!holds(address, address + sizeof value)) return false;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return true;
}

}  // namespace tracelens::unwind
