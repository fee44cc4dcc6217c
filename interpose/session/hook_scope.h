// The only way to write to a thread's ring. It handles re-entry, ordering and errno, so hooks need not.
//
// Events of different threads are ordered by stamps, which are costly. A lane that has had the process to itself for a
// while becomes `solo`, and its events share its latest stamp. Any other lane revokes that before its own event can
// be seen, so whatever follows from that event is stamped afresh.
#pragma once

#include <span>
#include <string_view>

#include "interpose/session/lanes.h"
#include "interpose/session/link.h"

namespace tracelens {

class HookScope {
 public:
  [[gnu::always_inline]] explicit HookScope(const unwind::Cursor& caller) : caller_(caller), lane_(this_thread().lane) {
    // The first test fails in a forked child, where the lane may no longer exist.
    if (lane_ == process.solo.load(std::memory_order_relaxed) && lane_ != nullptr && lane_->busy == 0 &&
        --lane_->events_until_stamp > 0) [[likely]] {
      lane_->busy = caller.sp;
      std::atomic_signal_fence(std::memory_order_seq_cst);
    } else {
      lane_ = enter_and_stamp(caller.sp);
    }
  }
  HookScope(const HookScope&) = delete;
  [[gnu::always_inline]] ~HookScope() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (lane_ != nullptr) lane_->busy = 0;
  }

  explicit operator bool() const { return lane_ != nullptr; }
  bool is_paused() const { return lane_->paused->load(std::memory_order_relaxed) != 0; }

  // After the real call.
  [[gnu::always_inline]] void record_allocation(wire::Function function, const void* block, size_t size) {
    session.live.add(block, lane_->is_alone);
    const auto address = reinterpret_cast<uintptr_t>(block);
    if (is_paused()) [[unlikely]] {
      return record_without_stack(*lane_, function, address, size);
    }
    const wire::StackDelta stack = walk(*lane_, caller_);
    wire::RingWriter& writer = reserve(*lane_, 3 + stack.add);
    writer.put(wire::block_word(wire::Kind::allocation, function, address));
    writer.put((size < wire::kSizeFollows ? size : wire::kSizeFollows) << wire::StackDelta::kBits | stack.pack());
    if (size >= wire::kSizeFollows) writer.put(size);
    finish_with_frames(*lane_, stack);
  }

  // Before the real call. `kind` is free, or release for a realloc.
  [[gnu::always_inline]] void record_free(wire::Kind kind, wire::Function function, const void* block) {
    const auto address = reinterpret_cast<uintptr_t>(block);
    if (!session.live.remove(block, lane_->is_alone)) [[unlikely]] {
      const wire::Word fields[] = {wire::index(function), address, kind == wire::Kind::release};
      return send_with_stack(wire::MessageType::doubtful_free, fields);
    }
    wire::RingWriter& writer = reserve(*lane_, 1);
    writer.put(wire::block_word(kind, function, address));
    writer.publish();
  }

  // `texts` holds the call's string arguments, each ended by a NUL.
  void record_call(wire::MessageType type, const wire::CallRecord& call, std::string_view texts);

  [[gnu::always_inline]] void send(wire::MessageType type, std::span<const wire::Word> fields,
                                   std::string_view text = {}) {
    write_message(*lane_, type, fields, text, wire::kNoStack);
  }

  // The moment of this event, for a hook that times a call.
  wire::Ticks stamp();

 private:
  [[gnu::always_inline]] static wire::RingWriter& reserve(Lane& lane, size_t words) {
    if (!lane.writer.has_claimed(words)) [[unlikely]] {
      make_room(lane.writer, words);
    }
    return lane.writer;
  }

  [[gnu::always_inline]] static wire::StackDelta walk(Lane& lane, const unwind::Cursor& caller) {
    // The same addresses may now be another module's.
    if (const uint32_t unloads = process.unloads.load(std::memory_order_relaxed); lane.unloads_seen != unloads)
        [[unlikely]] {
      lane.unloads_seen = unloads;
      lane.walker.forget();
    }
    if (session.settings.unwinder != wire::Unwinder::fast) [[unlikely]] {
      return walk_with_libunwind(lane, caller);
    }
    return lane.walker.walk(caller, process.rules);
  }

  [[gnu::always_inline]] static void finish_with_frames(Lane& lane, wire::StackDelta stack) {
    const wire::Ring ring = lane.writer.ring();
    const uint64_t head = lane.writer.head();
    const unwind::StackWalker::Frame* frames = lane.walker.frames() + (stack.add != 0 ? stack.keep : 0);
    for (uint32_t number = 0; number < stack.add; ++number) ring[head + number] = cpu::code_address(frames[number].pc);
    lane.writer.skip(stack.add);
    lane.writer.publish();
  }

  [[gnu::always_inline]] void send_with_stack(wire::MessageType type, std::span<const wire::Word> fields,
                                              std::string_view text = {}) {
    write_message(*lane_, type, fields, text, walk(*lane_, caller_));
  }

  static Lane* enter_and_stamp(uintptr_t sp);
  static wire::Ticks write_stamp(Lane& lane);
  static void record_without_stack(Lane& lane, wire::Function function, uintptr_t address, size_t size);
  static wire::StackDelta walk_with_libunwind(Lane& lane, const unwind::Cursor& caller);
  static void write_message(Lane& lane, wire::MessageType type, std::span<const wire::Word> fields,
                            std::string_view text, wire::StackDelta stack);

  const unwind::Cursor caller_;
  Lane* lane_;
};

}  // namespace tracelens
