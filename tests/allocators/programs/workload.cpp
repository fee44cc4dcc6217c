// Containers, every kind of operator new, and an exception from one.
#include <map>
#include <memory>
#include <new>
#include <vector>

#include "workload.h"

struct alignas(128) Wide {
  char bytes[384];
};
struct Cycle {
  std::shared_ptr<Cycle> other;
};

static std::map<int, std::vector<int>>* volatile table;

SITE void churns() {
  for (int round = 0; round < 300; ++round) {
    std::vector<long> numbers;
    for (int i = 0; i < round; ++i) numbers.push_back(i);
  }
}

SITE void keeps() {
  table = new std::map<int, std::vector<int>>;
  // No vector fills its size class, or the pointer to its end would be one to the next block.
  for (int i = 0; i < 100; ++i) (*table)[i].resize(2 * i + 1);
}

SITE void loses() {
  for (int i = 0; i < 20; ++i) {
    char* volatile block = new char[200]();
    CHECK(block);
  }
}

SITE void loses_cycle() {
  const auto first = std::make_shared<Cycle>();
  first->other = std::make_shared<Cycle>(Cycle{first});
}

SITE void aligns() {
  for (int i = 0; i < 3; ++i) {
    Wide* volatile wide = new Wide();
    if (i > 0) delete wide;
  }
}

SITE void fails() {
  volatile size_t huge = size_t{1} << 62;
  CHECK(!operator new(huge, std::nothrow));
  try {
    CHECK(!operator new(huge));
  } catch (const std::bad_alloc&) {
    puts("bad_alloc");
  }
}

static void work() {
  fails();
  churns();
  keeps();
  loses();
  loses_cycle();
  aligns();
  scrub_stack();
}

WORKLOAD(work)
