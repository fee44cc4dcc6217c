#include "collector/books/huge_pages.h"

namespace tracelens::books {

// macOS chooses the size of pages by itself.
void prefer_huge_pages(void* /*start*/, size_t /*bytes*/) {}

}  // namespace tracelens::books
