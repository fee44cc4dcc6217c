// Words that lie just past a multiple of 1 GiB, and so inside many a large block, without being pointers to it.
#pragma once

#include <span>

#include "collector/inspect/memory.h"

namespace tracelens::inspect {

struct Layout;

inline constexpr uint64_t kRoundBytes = uint64_t{1} << 30;

constexpr bool is_round(uint64_t address) { return address % kRoundBytes < kSmallestPage; }

// `words` start with one that is_round() and that leads into the middle of `block`.
bool is_round_by_chance(Span block, std::span<const uint64_t> words, Memory& memory, const Layout& layout);

}  // namespace tracelens::inspect
