// A program with something for every view of the page. NEW_RELEASE gives the other side of a diff.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#define STEP __attribute__((noipa))

#ifdef NEW_RELEASE
#line 500
constexpr size_t kCatalogBytes = 3 << 20;
#else
constexpr size_t kCatalogBytes = 2 << 20;
#endif
constexpr int kSteps = 40;

void* kept[1000];
int kept_count;

STEP void load_catalog() { kept[kept_count++] = malloc(kCatalogBytes); }

STEP void legacy_index() { kept[kept_count++] = malloc(300'000); }

STEP void fill_cache() {
  for (int i = 0; i < kSteps; ++i, usleep(10'000)) kept[kept_count++] = malloc(30'000);
}

STEP void open_sessions() {
  for (int i = 0; i < kSteps; ++i, usleep(10'000)) kept[kept_count++] = malloc(20'000);
}

STEP void lose_orders() {
  for (int i = 0; i < 30; ++i) *static_cast<volatile char*>(malloc(1000)) = 1;
}

STEP void format_prices() {
  for (int i = 0; i < 500; ++i) free(malloc(24));
}

STEP void parse_list(int depth);
STEP void parse_item(int depth) { depth > 0 ? parse_list(depth - 1) : void(kept[kept_count++] = malloc(5000)); }
STEP void parse_list(int depth) { parse_item(depth); }

std::vector<int> totals;
STEP void sum_totals() { totals.resize(10'000); }

STEP void serve() {
  pthread_setname_np(pthread_self(), "<img src=x>");
  kept[kept_count++] = malloc(70'000);
}

STEP void read_settings() {
  for (int i = 0; i < 3; ++i) getpid();
  for (int i = 0; i < 2; ++i) open("/no/such/file", O_RDONLY);
  open("/dev/null", O_RDONLY);
}

STEP void load_plugin() { kept[kept_count++] = dlopen("libm.so.6", RTLD_NOW); }

STEP void map_arena() { kept[kept_count++] = mmap(nullptr, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

STEP void retain_pages() {
  static void* blocks[100'000];
  for (void*& block : blocks) block = calloc(1, 200);
  for (int i = 0; i < 100'000; ++i) free(i % 100 == 99 ? nullptr : blocks[i]);
}

STEP void free_twice() {
  kept[kept_count++] = malloc(5000);
  void* volatile block = malloc(4242);
  free(block);
  free(block);
}

STEP void in_child(void (*work)()) {
  if (fork() == 0) {
    work();
    raise(SIGKILL);
  }
  wait(nullptr);
}

struct img {};
template <class>
STEP void render();

int main(int, char** argv) {
  if (argv[1] != nullptr && argv[1][0] == 'r') return retain_pages(), 0;
  load_catalog();
#ifndef NEW_RELEASE
  legacy_index();
#endif
  lose_orders();
  fill_cache();
  open_sessions();
  format_prices();
  parse_list(60);
  sum_totals();
  std::thread(serve).join();
  read_settings();
  load_plugin();
  map_arena();
  render<img>();
  in_child(free_twice);
}

#line 1 "/</script><!--<script><img src=x onerror=alert(1)>.cpp"
template <class>
STEP void render() {
  kept[kept_count++] = malloc(9000);
}
