#include "collector/track/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace tracelens::track {

void prefer_huge_pages(void* start, size_t bytes) {
  if (bytes < size_t{2} << 20) return;
  // The whole of malloc's mapping, or it would be split, and realloc could no longer remap it.
  const size_t before = reinterpret_cast<uintptr_t>(start) % getpagesize();
  madvise(static_cast<char*>(start) - before, before + bytes, MADV_HUGEPAGE);
}

}  // namespace tracelens::track
