// What happens once in a program, at the first hook or in our constructor, whichever comes first.
#pragma once

#include <atomic>

namespace tracelens {

extern std::atomic<bool> has_started;

enum class Moment : bool { any, may_allocate };
void start_once(Moment moment);
// The parts of it that `attach` needs too, once the real functions are known.
void study_process();
void watch_process();

inline void start(Moment moment = Moment::any) {
  if (!has_started.load(std::memory_order_relaxed)) [[unlikely]] {
    start_once(moment);
  }
}

}  // namespace tracelens
