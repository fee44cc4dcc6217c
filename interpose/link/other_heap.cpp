#include "interpose/link/other_heap.h"

namespace tracelens {

// Callers do not race: each runs at the library's start, or holds the loader's lock.
bool open_other_heap() {
  constexpr unsigned kAlignmentBits = 3;
  LiveMap& map = inherited.other_live;
  return map.address() != 0 || map.create(kAlignmentBits, inherited.settings.sample_bytes != 0);
}

}  // namespace tracelens
