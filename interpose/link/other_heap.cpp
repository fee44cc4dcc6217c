#include "interpose/link/other_heap.h"

#include "interpose/link/inherited_heap.h"

namespace tracelens {

// Callers do not race: each runs at the library's start, or holds the loader's lock.
bool open_other_heap() {
  LiveMap& map = inherited.other_live;
  if (!map.create(protocol::kSizedLiveMap, inherited.settings.sample_bytes != 0)) return false;
  if (inherited.has_joined) publish_heap_records();
  return true;
}

}  // namespace tracelens
