// Allocates through the standard library's inlined templates, and then waits for the end of its input.
#include <cstdio>
#include <map>
#include <string>
#include <vector>

std::map<int, std::string> g_pages;
std::vector<long> g_ids;

__attribute__((noinline)) void add_page(int id) { g_pages[id] = std::string(1000, 'x'); }
inline void add_id(long id) { g_ids.push_back(id); }

int main() {
  for (int id = 0; id < 300; ++id) {
    add_page(id);
    add_id(id);
  }
  std::puts("done");
  std::fflush(stdout);
  while (std::getchar() != EOF) continue;
}
