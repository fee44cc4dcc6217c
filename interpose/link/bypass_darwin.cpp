#include "interpose/link/bypass.h"

namespace tracelens {

void bypass_heap_hooks(void* /*real_malloc*/, void* /*real_free*/) {}
bool end_bypass() { return true; }

}  // namespace tracelens
