// Templates, inlined members, overloads and a cold path, in little code. It leaks 3 blocks of 72 bytes.
#include <stdlib.h>
#include <unistd.h>

namespace store {

void* volatile last;

template <class Item>
class Shelf {
 public:
  [[gnu::always_inline]] Item* add() {
    if (count_++ == 2) last = calloc(1, 999);
    return make();
  }

 private:
  [[gnu::always_inline]] static Item* make() { return new Item; }
  int count_ = 0;
};

struct Order {
  char text[72];
};

[[gnu::noinline, gnu::cold]] void complain() { last = malloc(31); }

[[gnu::noinline]] void fill(int count) {
  Shelf<Order> shelf;
  for (int number = 0; number < count; ++number) {
    if (__builtin_expect(number == 1, 0)) complain();
    free(last);
    last = nullptr;
    *reinterpret_cast<volatile char*>(shelf.add()) = 1;
  }
}

[[gnu::noinline]] void fill(const char* /*unused*/) {
  // Two calls on one line.
  free(malloc(17)), free(malloc(18));
}

}  // namespace store

int main(int count, char** words) {
  store::fill(count + 2);
  store::fill(words[0]);
  return getpid() == 0 ? 1 : 0;
}
