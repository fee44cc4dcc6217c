// A dormant library records no allocation, and passes each on as cheaply as it can. So it is while it waits for
// `attach` or `resume`, while `attach` puts the hooks in place, and after `detach`.
#pragma once

#include <atomic>
#include <cstdint>

namespace tracelens {

using DormancyWord = std::atomic<uint32_t>;

[[gnu::visibility("hidden")]] extern std::atomic<const DormancyWord*> dormancy_word;

[[gnu::always_inline]] inline bool is_dormant() {
  return dormancy_word.load(std::memory_order_relaxed)->load(std::memory_order_relaxed) != 0;
}

// Dormant until the collector says otherwise.
bool is_waiting();

// For as long as this word is not 0. The collector may write it.
void stay_dormant_while(const DormancyWord& word);
void stay_dormant();

// Begins to record as the settings say. After the word has become 0, the first allocation does so.
void end_dormancy();

}  // namespace tracelens
