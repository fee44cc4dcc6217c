#include "interpose/unwind/prologue.h"

#include <span>

namespace tracelens::unwind {

uintptr_t bytes_taken_by_prologue(uintptr_t start, uintptr_t end) {
  constexpr uint32_t kSubFromSp = 0xd10003ff;  // sub sp, sp, #0
  constexpr uint32_t kAmount = 0xfff << 10;
  constexpr uint32_t kIsInPages = 1 << 22;
  uintptr_t bytes = 0;
  for (const uint32_t word : std::span(reinterpret_cast<const uint32_t*>(start), (end - start) / sizeof(uint32_t))) {
    if ((word & ~(kAmount | kIsInPages)) != kSubFromSp) continue;
    bytes += (word & kAmount) >> 10 << ((word & kIsInPages) != 0 ? 12 : 0);
  }
  return bytes;
}

}  // namespace tracelens::unwind
