#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace tracelens::jit {

// The names of generated code, by address.
class CodeMap {
 public:
  using Observer = std::function<void(uint64_t start, uint64_t size, std::string_view name)>;

  explicit CodeMap(Observer on_add = {}) : on_add_(std::move(on_add)) {}

  // New code in an old place means that the old code is gone.
  void add(uint64_t start, uint64_t size, std::string_view name) {
    if (start + size <= start || name.empty()) return;
    auto first = code_.upper_bound(start);
    if (first != code_.begin() && std::prev(first)->second.end > start) --first;
    auto after = code_.erase(first, code_.lower_bound(start + size));
    code_.emplace_hint(after, start, Code{start + size, std::string(name)});
    if (on_add_) on_add_(start, size, name);
  }

  // Null if there is none. Valid until the next add.
  const std::string* find(uint64_t address) const {
    auto after = code_.upper_bound(address);
    if (after == code_.begin()) return nullptr;
    const Code& code = std::prev(after)->second;
    return address < code.end ? &code.name : nullptr;
  }

 private:
  struct Code {
    uint64_t end;
    std::string name;
  };

  Observer on_add_;
  std::map<uint64_t, Code> code_;  // Disjoint, by start.
};

}  // namespace tracelens::jit
