#include "collector/track/huge_pages.h"

namespace tracelens::track {

// macOS chooses the size of pages by itself.
void prefer_huge_pages(void* /*start*/, size_t /*bytes*/) {}

}  // namespace tracelens::track
