#pragma once

#include <cstddef>
#include <cstdint>

namespace tracelens {

inline uint32_t hash_word(uint64_t key) { return static_cast<uint32_t>((key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32); }

struct AddressHash {
  size_t operator()(uint64_t address) const { return hash_word(address); }
};

}  // namespace tracelens
