// A program for `check` to judge. Its arguments choose what it does.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define APART [[gnu::noinline]]

void* volatile last;

namespace shop {

struct Cart {
  Cart* twin = nullptr;
  std::vector<int> items;
};

APART Cart* make_cart() { return new Cart; }
APART Cart* make_twin() { return new Cart; }
APART void fill_cart(Cart* cart) { cart->items.resize(100); }

template <class T>
APART void lose_array(size_t count) {
  last = new T[count];
}

}  // namespace shop

APART static void lose_cart() { shop::fill_cart(shop::make_cart()); }

APART static void lose_cycle() {
  shop::Cart* cart = shop::make_cart();
  cart->twin = shop::make_twin();
  cart->twin->twin = cart;
  last = cart;
}

APART static void lose_pages() { last = valloc(77); }

APART static void lose_every_way() {
  last = strdup("a name");
  last = realloc(nullptr, 10);
  last = calloc(1, 11);
  last = aligned_alloc(64, 128);
  lose_pages();
  last = new (std::nothrow) char[33];
  shop::lose_array<long>(5);
  std::thread([] { last = malloc(99); }).join();
}

APART static void wipe_stack() {
  volatile char junk[16384];
  for (volatile char& byte : junk) byte = 0;
}

// Stays busy, so that `run` waits for it.
static void outlive_parent() {
  const pid_t parent = getpid();
  if (fork() != 0) return;
  while (getppid() == parent) usleep(1000);
  puts("orphaned");
  fflush(stdout);
  for (int round = 0; round < 10000; ++round) {
    lose_cart();
    usleep(1000);
  }
  exit(0);
}

static std::map<int, std::string> cache;

int main(int argc, char** argv) {
  int status = 0;
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    if (word == "cart") lose_cart();
    if (word == "cycle") lose_cycle();
    if (word == "every") lose_every_way();
    if (word == "outlive") outlive_parent();
    if (word == "fail") status = 3;
    if (word == "death" && fork() == 0) abort();
    if (word == "death") wait(nullptr);
    for (int key = 0; word == "cache" && key < 50000; ++key) cache[key].assign(500, 'x');
  }
  last = nullptr;
  wipe_stack();
  puts("done");
  return status;
}
