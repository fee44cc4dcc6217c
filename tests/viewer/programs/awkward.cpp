// Cases that a view can get wrong. The argument names one.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

void* volatile kept;

namespace core {
[[gnu::noinline]] void load() { kept = malloc(1001); }
}  // namespace core

namespace alloc {
[[gnu::noinline]] void grow() { kept = malloc(1002); }
}  // namespace alloc

struct Label {
  [[gnu::noinline]] operator std::string() const { return std::string(1002, 'x'); }  // NOLINT(*-explicit-*)
};

template <class Number>
[[gnu::noinline]] std::string pad(Number width) {
  return std::string(width, ' ');
}

[[gnu::noinline]] void work(size_t size, bool gives_back) {
  kept = malloc(size);
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (gives_back) {
    free(kept);
    munmap(mapping, size);
  }
  kept = nullptr;
}

int main(int /*count*/, char** arguments) {
  const std::string name = arguments[1];
  if (name == "names") {
    core::load();
    alloc::grow();
    return std::string(Label()).size() + pad(1003).size() > 0 ? 0 : 1;
  }
  if (name == "abort") {
    work(64, false);
    abort();
  }
  // The first worker holds the most, and only the second leaks.
  for (int worker = 0; worker < 2; ++worker) {
    if (fork() == 0) {
      for (int round = 0; round < 1 + 9 * worker; ++round) work(worker == 0 ? 100000 : 4096, worker == 0);
      return 0;
    }
    wait(nullptr);
  }
}
