// `new T[0]` returns the address just past its block. Arrays of each alignment are kept, and one of each is lost.
#include <cstddef>

template <size_t kAlignment>
struct alignas(kAlignment) Item {
  ~Item() { number = 0; }
  volatile int number;
};

struct Owner {
  void* volatile items;
};

Owner* volatile owners[4];
void* volatile kept[4][50];

template <size_t kAlignment>
[[gnu::noinline]] void make(size_t row, size_t count) {
  owners[row] = new Owner{new Item<kAlignment>[count]};
  for (void* volatile& place : kept[row]) place = new Item<kAlignment>[count];
}

template <size_t kAlignment>
[[gnu::noinline]] void lose(size_t count) {
  kept[0][0] = new Item<kAlignment>[count];
  kept[0][0] = nullptr;
}

int main(int count, char** /*words*/) {
  make<4>(1, count - 1);
  make<16>(2, count - 1);
  make<64>(3, count - 1);
  lose<4>(count - 1);
  lose<16>(count - 1);
  lose<64>(count - 1);
}
