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

constinit std::atomic<bool> has_avx2 = false;

}  // namespace

[[gnu::target("xsave")]] bool find_wide_vectors() {
  constexpr unsigned kSavesAvx = 0x06;
  constexpr unsigned kSavesAvx512 = 0xe6;
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) == 0 || (ecx & bit_OSXSAVE) == 0) return false;
  const uint64_t saved = _xgetbv(0);
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return false;
  has_avx2 = (saved & kSavesAvx) == kSavesAvx && (ebx & bit_AVX2) != 0;
  // The CPUs from before VBMI2 lower their clock after any 512-bit instruction.
  return (saved & kSavesAvx512) == kSavesAvx512 && (ebx & bit_AVX512F) != 0 && (ebx & bit_BMI2) != 0 &&
         (ecx & bit_AVX512VBMI2) != 0;
}

char* clear_lines_quickly(char* start, const char* end, uintptr_t lowest) {
  return has_avx2.load(std::memory_order_relaxed) ? clear_lines_with_avx2(start, end, lowest) : start;
}

}  // namespace tracelens::stale_words

// Two lines of the cache at a time, under a mask with a bit for each word. The registers from zmm16 up need no
// vzeroupper.
asm(R"(
  .pushsection .text
  .p2align 6
  .globl tracelens_clear_with_masks
  .hidden tracelens_clear_with_masks
  .type tracelens_clear_with_masks, @function
tracelens_clear_with_masks:
  .cfi_startproc
  movabs $0x1000000000000, %rax
  vpbroadcastq %rdx, %zmm16
  vpbroadcastq %rax, %zmm17
  vpxord %xmm18, %xmm18, %xmm18
  mov %edi, %eax
  and $-64, %rdi
  shr $3, %eax
  and $7, %eax
  add %rax, %rsi
  mov $-1, %ecx
  shlx %eax, %ecx, %eax
1:
  bzhi %esi, %eax, %eax
  kmovw %eax, %k1
  kshiftrw $8, %k1, %k2
  vmovdqa64 (%rdi), %zmm19{%k1}{z}
  vmovdqa64 64(%rdi), %zmm20{%k2}{z}
  vpsubq %zmm16, %zmm19, %zmm19
  vpsubq %zmm16, %zmm20, %zmm20
  vpcmpltuq %zmm17, %zmm19, %k1{%k1}
  vpcmpltuq %zmm17, %zmm20, %k2{%k2}
  vmovdqa64 %zmm18, (%rdi){%k1}
  vmovdqa64 %zmm18, 64(%rdi){%k2}
  mov %ecx, %eax
  add $128, %rdi
  sub $16, %rsi
  jg 1b
  xor %edi, %edi
  xor %edx, %edx
  .irp n,8,9,10,11
  xor %r\n\()d, %r\n\()d
  .endr
  vpxord %xmm16, %xmm16, %xmm16
  vpxord %xmm19, %xmm19, %xmm19
  vpxord %xmm20, %xmm20, %xmm20
  ret
  .cfi_endproc
  .size tracelens_clear_with_masks, . - tracelens_clear_with_masks
  .popsection
)");
