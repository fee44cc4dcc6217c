// usage: shop ORDERS      Keeps that many orders, and loses one receipt of 100 bytes for each.
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace shop {

struct Order {
  std::string customer;
  std::vector<int> items;
};

#ifdef REBUILT
[[gnu::used]] void padding() { asm(".skip 5000"); }
#line 500
#endif

[[gnu::noinline]] void remember(std::map<int, Order>& orders, int number) {
  Order& order = orders[number];
  order.customer.assign(40, 'c');
  for (int item = 0; item < 50; ++item) order.items.push_back(item);
}

[[gnu::noinline]] void print_receipt() {
  void* receipt = std::malloc(100);
  asm volatile("" : : "r"(receipt) : "memory");
}

[[gnu::noinline]] void serve(int count) {
  std::map<int, Order> orders;
  for (int number = 0; number < count; ++number) {
    remember(orders, number);
    print_receipt();
  }
}

}  // namespace shop

int main(int /*argc*/, char** argv) {
  shop::serve(std::atoi(argv[1]));
  return getpid() > 0 ? 0 : 1;
}
