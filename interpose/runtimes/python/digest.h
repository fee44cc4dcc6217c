// Digests of 64 bits, by which stacks and code objects are recognised.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "interpose/unwind/cpu.h"

namespace tracelens::python {

[[gnu::always_inline]] inline uint64_t mix(uint64_t left, uint64_t right) {
  return cpu::folded_product(left ^ 0x9e3779b97f4a7c15, right ^ 0xbf58476d1ce4e5b9);
}

inline uint64_t mix_bytes(uint64_t digest, std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += sizeof digest) {
    uint64_t word = 0;
    memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    digest = mix(digest, word);
  }
  return mix(digest, bytes.size());
}

}  // namespace tracelens::python
