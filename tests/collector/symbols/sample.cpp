// A program to be named, never run: inlining, templates, lambdas, local and discarded functions.
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace shop {
namespace {

struct Pool {
  [[gnu::always_inline]] static void* take(size_t size) { return std::calloc(1, size); }
};

}  // namespace

template <class Item>
struct Cart {
  [[gnu::always_inline]] void add(const Item& item) { items[item].push_back(Pool::take(item.size())); }
  std::map<Item, std::vector<void*>> items;
};

[[gnu::noinline]] size_t fill(int count) {
  Cart<std::string> cart;
  auto add = [&](int number) { cart.add(std::to_string(number)); };
  for (int i = 0; i < count; ++i) add(i);
  return cart.items.size();
}

std::string never_called(int count) { return std::to_string(fill(count)) + std::to_string(count); }

}  // namespace shop

extern "C" {
[[gnu::noinline]] static int hidden(int count) { return std::rand() % count; }
int exported(int count) { return hidden(count) + hidden(count + 1); }
}

int main(int count, char**) { return static_cast<int>(shop::fill(exported(count))); }
