#include <cpuid.h>
#include <immintrin.h>

#include <atomic>

#include "interpose/hooks/stale_words.h"

namespace tracelens::stale_words {
namespace {

// NOLINTBEGIN(portability-simd-intrinsics)
[[gnu::target("avx2")]] char* clear_lines_with_avx2(char* start, const char* end, uintptr_t lowest) {
  const __m256i floor = _mm256_set1_epi64x(static_cast<int64_t>(lowest));
  const __m256i zero = _mm256_setzero_si256();
  // The top two bytes of each word, in a mask with a bit for each byte.
  constexpr uint32_t kTops = 0xc0c0c0c0;
  for (; start + kLine <= end; start += kLine) {
    auto* halves = reinterpret_cast<__m256i*>(start);
    const __m256i first = _mm256_loadu_si256(halves);
    const __m256i second = _mm256_loadu_si256(halves + 1);
    const __m256i first_above = _mm256_sub_epi64(first, floor);
    const __m256i second_above = _mm256_sub_epi64(second, floor);
    const __m256i is_zero = _mm256_cmpeq_epi16(_mm256_min_epu16(first_above, second_above), zero);
    if ((static_cast<uint32_t>(_mm256_movemask_epi8(is_zero)) & kTops) == 0) continue;
    _mm256_storeu_si256(halves,
                        _mm256_andnot_si256(_mm256_cmpeq_epi64(_mm256_srli_epi64(first_above, 48), zero), first));
    _mm256_storeu_si256(halves + 1,
                        _mm256_andnot_si256(_mm256_cmpeq_epi64(_mm256_srli_epi64(second_above, 48), zero), second));
  }
  return start;
}
// NOLINTEND(portability-simd-intrinsics)

[[gnu::target("xsave")]] bool has_avx2() {
  constexpr unsigned kSavesWideRegisters = 6;
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_OSXSAVE) != 0 &&
         (_xgetbv(0) & kSavesWideRegisters) == kSavesWideRegisters &&
         __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & bit_AVX2) != 0;
}

}  // namespace

char* clear_lines_quickly(char* start, const char* end, uintptr_t lowest) {
  // In a virtual machine, asking the CPU takes as long as thousands of searches, so a short program never does.
  constexpr uint32_t kSearchesBeforeAsking = 4096;
  static constinit std::atomic<uint32_t> searches = 0;
  static constinit std::atomic<bool> is_wide = false;
  if (is_wide.load(std::memory_order_relaxed)) return clear_lines_with_avx2(start, end, lowest);
  if (searches.load(std::memory_order_relaxed) < kSearchesBeforeAsking && ++searches == kSearchesBeforeAsking) {
    is_wide = has_avx2();
  }
  return start;
}

}  // namespace tracelens::stale_words
