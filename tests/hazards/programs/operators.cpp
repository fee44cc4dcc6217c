// Calls each operator new three times, and gives two blocks back through different operators delete.
#include <new>

#include "zoo.h"

using std::nothrow;
constexpr std::align_val_t kAligned{64};
constexpr size_t kSize = 192;

#define THRICE(name, allocate, release, release_otherwise) \
  SITE void name() {                                       \
    for (int i = 0; i < 3; ++i) {                          \
      void* volatile block = allocate;                     \
      CHECK(block);                                        \
      if (i == 0) release;                                 \
      if (i == 1) release_otherwise;                       \
    }                                                      \
  }

THRICE(new_plain, operator new(kSize), operator delete(block), operator delete(block, kSize))
THRICE(new_array, operator new[](kSize), operator delete[](block), operator delete[](block, kSize))
THRICE(new_nothrow, operator new(kSize, nothrow), operator delete(block), operator delete(block, nothrow))
THRICE(new_array_nothrow, operator new[](kSize, nothrow), operator delete[](block), operator delete[](block, nothrow))
THRICE(new_aligned, operator new(kSize, kAligned), operator delete(block, kAligned),
                                                   operator delete(block, kSize, kAligned))
THRICE(new_array_aligned, operator new[](kSize, kAligned), operator delete[](block, kAligned),
                                                           operator delete[](block, kSize, kAligned))
THRICE(new_aligned_nothrow, operator new(kSize, kAligned, nothrow), operator delete(block, kAligned),
                                                                    operator delete(block, kAligned, nothrow))
THRICE(new_array_aligned_nothrow, operator new[](kSize, kAligned, nothrow), operator delete[](block, kAligned),
                                                                            operator delete[](block, kAligned, nothrow))

BATCH(in_new_handler)
BATCH(with_malloc)

// An exception leaves through the hook, if there is one; the thread must be traced afterwards all the same.
SITE void run_out_of_memory(size_t huge) {
  CHECK(!operator new(huge, nothrow));
  std::set_new_handler([] {
    in_new_handler(1, 77, 1);
    throw std::bad_alloc();
  });
  try {
    CHECK(!operator new(huge));
  } catch (const std::bad_alloc&) {
    puts("bad_alloc");
  }
}

int main(int argc, char**) {
  if (argc > 1) run_out_of_memory(size_t{1} << 62);
  new_plain();
  new_array();
  new_nothrow();
  new_array_nothrow();
  new_aligned();
  new_array_aligned();
  new_aligned_nothrow();
  new_array_aligned_nothrow();
  with_malloc(5, 40, 1);
}
