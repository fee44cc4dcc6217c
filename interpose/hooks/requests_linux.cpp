// The other end of include/tracelens.h.
#include <cstring>

#define TRACELENS_DISABLE  // Only its numbers are needed here.
#include "include/tracelens.h"
#include "interpose/hooks/heap.h"
#include "interpose/hooks/start.h"
#include "interpose/link/dormancy.h"
#include "interpose/link/link.h"
#include "interpose/platform/own_requests.h"

namespace tracelens {
namespace {

using protocol::PoolAction;
using protocol::Word;

// An address that is left on the dead stack would hide a leak.
[[gnu::always_inline]] inline Word disguise(Word address) {
  Word inverted = ~address;
  asm("" : "+r"(inverted));
  return inverted;
}

[[gnu::noinline]] void describe_pool_event(const unwind::Cursor& caller, PoolAction action, Word pool, Word block,
                                           size_t size) {
  if (action == PoolAction::allocate) {
    describe_heap_event(caller, Function::tracelens_pool_allocate, {~pool, size}, reinterpret_cast<void*>(~block));
  } else if (action == PoolAction::free) {
    describe_heap_event(caller, Function::tracelens_pool_free, {~pool, ~block}, nullptr);
  } else {
    describe_heap_event(caller, Function::tracelens_pool_release, {~pool}, nullptr);
  }
}

// Only the collector knows a pool's blocks, so every free is sent. It has a stack in case it turns out to be wrong.
[[gnu::always_inline]] inline void record_pool_event(PoolAction action, Word pool, Word block, size_t size) {
  // An allocator that is hooked may describe its blocks too.
  if (this_thread().in_allocator != 0) return;
  const bool allocates = action == PoolAction::allocate;
  const bool is_skipped = allocates && (skip_allocation(size) || !is_recorded(size));
  if (is_skipped && is_dormant()) return;
  if (HookScope scope{unwind::caller_frame()}) {
    // A block that is not sampled still takes its bytes from its chunk.
    const bool is_unrecorded = is_skipped || (allocates && scope.is_paused());
    const Word fields[] = {static_cast<Word>(is_unrecorded ? PoolAction::allocate_unrecorded : action), pool, block,
                           size};
    if (allocates ? !is_unrecorded : action == PoolAction::free && !inherited.skips_unknown_frees) {
      scope.send_with_stack(protocol::MessageType::pool, fields);
    } else {
      scope.send(protocol::MessageType::pool, fields);
    }
  }
  if (inherited.describes_events && !is_skipped) [[unlikely]] {
    describe_pool_event(unwind::caller_frame(), action, pool, block, size);
  }
}

[[gnu::noinline]] void record_mark(const char* label) {
  const std::string_view text(label, label != nullptr ? strnlen(label, protocol::kMaxLabelBytes) : 0);
  if (HookScope scope{unwind::caller_frame()}) {
    // A thread that is alone would otherwise go without a timestamp.
    scope.stamp();
    scope.send(protocol::MessageType::mark, {}, text);
  }
}

[[gnu::noinline]] int write_snapshot(const char* path, protocol::Verb verb) {
  const int error = [&] {
    const platform::ErrnoKeeper keeper;
    if (path == nullptr) return EINVAL;
    if (this_thread().muted != 0 || !ensure_joined() || is_vfork_child()) return ENOTCONN;
    return platform::write_own_snapshot(inherited.collector,
                                        {.verb = verb, .own_pid = inherited.pid, .entry = inherited.entry}, path);
  }();
  if (error != 0) errno = error;
  return error == 0 ? 0 : -1;
}

}  // namespace
}  // namespace tracelens

using namespace tracelens;

TRACELENS_EXPORT int tracelens_request(int request, size_t first, size_t second, size_t size) {
  const Word pool = disguise(first);
  const Word block = disguise(second);
  // The caller may be the program's own malloc.
  start(Moment::any);
  const auto* text = reinterpret_cast<const char*>(~pool);
  switch (request) {
    case tracelens_private_pool_allocate:
    case tracelens_private_pool_free:
    case tracelens_private_pool_release:
      if (inherited.heap_is_hidden) return -1;
      record_pool_event(static_cast<PoolAction>(request), pool, block, size);
      return 0;
    case tracelens_private_mark:
      record_mark(text);
      return 0;
    case tracelens_private_snapshot:
    case tracelens_private_snapshot_with_holders:
      return write_snapshot(text,
                            request == tracelens_private_snapshot ? protocol::Verb::snapshot : protocol::Verb::holders);
    default:
      return -1;
  }
}
