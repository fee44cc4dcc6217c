#include <cpuid.h>

#include <algorithm>

#include "interpose/platform/code_patch.h"

extern "C" {
void tracelens_preserve_and_call();
// For preserve_linux_x86_64.S: the room that xsave needs, or 512 where there is only fxsave.
uint64_t tracelens_vector_bytes = 512;
}

namespace tracelens::platform {

const void* register_preserver() {
  constexpr unsigned kSaveAreaLeaf = 0xd;
  constexpr unsigned kLegacyAndHeaderBytes = 576;
  unsigned a = 0, b = 0, c = 0, d = 0;
  __cpuid(1, a, b, c, d);
  if ((c & bit_OSXSAVE) != 0) {
    unsigned bytes = kLegacyAndHeaderBytes;
    // AVX, and the three parts of AVX-512.
    for (const unsigned part : {2, 5, 6, 7}) {
      __cpuid_count(kSaveAreaLeaf, part, a, b, c, d);
      bytes = std::max(bytes, b + a);
    }
    tracelens_vector_bytes = bytes;
  }
  return reinterpret_cast<const void*>(tracelens_preserve_and_call);
}

}  // namespace tracelens::platform
