// Allocates through the standard library's templates and a wrapper, and then waits for the end of its input.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

std::map<int, std::string> g_pages;
std::vector<long> g_ids;
void* g_note;

__attribute__((noinline)) void* take_from_system(size_t size) { return std::malloc(size); }
extern "C" __attribute__((noinline)) void* xmalloc(size_t size) { return take_from_system(size); }
__attribute__((noinline)) void add_note() { g_note = xmalloc(10); }

__attribute__((noinline)) void add_page(int id) { g_pages[id] = std::string(1000, 'x'); }
inline void add_id(long id) { g_ids.push_back(id); }

int main() {
  for (int id = 0; id < 300; ++id) {
    add_page(id);
    add_id(id);
  }
  add_note();
  // This allocates the buffer of the input, which must not fall between the test's two looks.
  std::getchar();
  std::puts("done");
  std::fflush(stdout);
  while (std::getchar() != EOF) continue;
}
