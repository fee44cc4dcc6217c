#include "viewer/query/sites.h"

namespace tracelens::viewer {

void lead_with_heaviest(std::vector<WeightedStack>& stacks) {
  if (stacks.empty()) return;
  std::swap(stacks.front(), *std::ranges::max_element(stacks, {}, &WeightedStack::weight));
  if (stacks.front().weight > 0) std::erase_if(stacks, [](const WeightedStack& stack) { return stack.weight == 0; });
}

CallFigures& CallFigures::operator+=(const CallFigures& other) {
  count += other.count;
  total_ns += other.total_ns;
  longest_ns = std::max(longest_ns, other.longest_ns);
  bytes += other.bytes;
  for (const auto& [name, times] : other.errors) errors[name] += times;
  return *this;
}

StackFigures& StackFigures::operator+=(const StackFigures& other) {
  count += other.count;
  mapped_bytes += other.mapped_bytes;
  resident_bytes += other.resident_bytes;
  return *this;
}

uint64_t CallFigures::failures() const {
  uint64_t sum = 0;
  for (const auto& [name, times] : errors) sum += times;
  return sum;
}

}  // namespace tracelens::viewer
