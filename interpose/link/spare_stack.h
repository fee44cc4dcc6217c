// Stacks of the library's own, for its rare work that needs kilobytes. A hook may be called on a signal stack or a
// fiber that has only some hundreds of bytes to spare.
#pragma once

namespace tracelens {

// Signals wait meanwhile. The caller must not hold the ProcessLock.
void call_on_spare_stack(void (*function)(void*), void* argument);

template <class Work>
void on_spare_stack(Work work) {
  call_on_spare_stack([](void* closure) { (*static_cast<Work*>(closure))(); }, &work);
}

}  // namespace tracelens
