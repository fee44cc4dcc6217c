// Grows one dimension of a heap at a time.
// usage: scale THREADS PAIRS_PER_THREAD STACK_BITS LIVE_BLOCKS [nested]
// Each thread allocates and frees from 2^STACK_BITS stacks in turn. Each differs from the one before in its outermost
// frames, or with `nested` in its innermost, as in a recursion. The live blocks, of 8 to 56 bytes, form a list.
// Each thread leaks one block in a thousand, up to a hundred. Prints its own and the collector's resident bytes.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <thread>
#include <vector>

namespace {

void* volatile sink;

[[gnu::noinline]] void branch(int depth, long bits, bool leak) {
  if (depth == 0) {
    void* volatile block = std::malloc(24 + bits % 7);
    if (!leak) std::free(block);
  } else if ((bits & 1) != 0) {
    branch(depth - 1, bits >> 1, leak);
    asm volatile("# left" ::: "memory");
  } else {
    branch(depth - 1, bits >> 1, leak);
    asm volatile("# right" ::: "memory");
  }
}

long reversed(long bits, int count) {
  long result = 0;
  for (; count > 0; --count, bits >>= 1) result = result << 1 | (bits & 1);
  return result;
}

[[gnu::noinline]] void hold_blocks(long count) {
  std::minstd_rand random;
  for (long number = 0; number < count; ++number) {
    auto* block = static_cast<void**>(std::malloc(8 + random() % 49));
    *block = sink;
    sink = block;
  }
}

long resident_bytes(int pid) {
  char path[32];  // A std::string would allocate for some pids and not for others.
  std::snprintf(path, sizeof path, "/proc/%d/statm", pid);
  long pages = 0;
  std::ifstream(path) >> pages >> pages;
  return pages * getpagesize();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) return std::fputs("usage: scale THREADS PAIRS_PER_THREAD STACK_BITS LIVE_BLOCKS [nested]\n", stderr), 2;
  const long pairs = std::atol(argv[2]);
  const int depth = std::atoi(argv[3]);
  hold_blocks(std::atol(argv[4]));
  std::vector<std::thread> threads(std::atoi(argv[1]));
  for (std::thread& thread : threads) {
    thread = std::thread([=] {
      for (long number = 0; number < pairs; ++number)
        branch(depth, argc > 5 ? reversed(number, depth) : number, number < 100'000 && number % 1000 == 0);
    });
  }
  for (std::thread& thread : threads) thread.join();
  const char* session = std::getenv("TRACELENS_SESSION");  // It starts with the collector's pid.
  std::printf("%ld %ld\n", resident_bytes(getpid()), session != nullptr ? resident_bytes(std::atoi(session)) : 0);
}
