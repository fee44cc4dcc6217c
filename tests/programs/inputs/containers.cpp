// Ordinary optimized C++: containers, streams, closures, threads and exceptions.
#include <algorithm>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <vector>

static size_t index_words(int seed) {
  std::map<std::string, std::vector<int>> index;
  std::function<void(int)> add = [&](int number) {
    std::ostringstream word;
    word << "a word too long for the small buffer " << number % 211;
    index[word.str()].push_back(number);
    if (number % 97 == 0) throw std::runtime_error(word.str());
    if (number % 8 != 0) add(number + 1);
  };
  for (int i = 0; i < 1000; ++i) {
    try {
      add(i * seed);
    } catch (const std::runtime_error& error) {
      index.erase(error.what());
    }
  }
  for (auto& [word, numbers] : index) std::stable_sort(numbers.begin(), numbers.end(), std::greater<>());
  return index.size();
}

int main() {
  auto other = std::async(std::launch::async, index_words, 7);
  std::cout << index_words(3) << ' ' << other.get() << '\n';
}
