// The only way to write to a thread's ring. It handles re-entry, ordering and errno, so hooks need not.
#pragma once

#include <span>
#include <string_view>

#include "interpose/link/other_heap.h"
#include "interpose/protocol/advice.h"
#include "interpose/record/held_block.h"
#include "interpose/record/join.h"
#include "interpose/record/lanes.h"

namespace tracelens {

// A stack as a record carries it.
struct SentStack {
  protocol::StackDelta delta = protocol::kNoStack;
  uint32_t new_slot = unwind::kNoSlot;
};

// What holds for the rest of the process's life, and for its forked children. Each new thread repeats it.
struct StandingAdvice {
  std::atomic<bool> slack_is_used;
  uintptr_t module_that_moves_break;
};
[[gnu::visibility("hidden")]] extern StandingAdvice standing_advice;

class HookScope {
 public:
  [[gnu::always_inline]] explicit HookScope(const unwind::Cursor& caller) : caller_(caller), lane_(this_thread().lane) {
    if (!enter_without_stamp(lane_, caller.sp)) lane_ = enter_and_stamp(caller.sp);
  }
  HookScope(const HookScope&) = delete;
  [[gnu::always_inline]] ~HookScope() {
    if (lane_ != nullptr) leave(*lane_);
  }

  explicit operator bool() const { return lane_ != nullptr; }
  bool is_paused() const { return lane_->paused->load(std::memory_order_relaxed) != 0; }

  // False on a fiber or a signal stack, and until the thread's first walk.
  bool is_on_thread_stack() const { return lane_->walker.is_on_thread_stack(caller_.sp); }

  // After the real call.
  [[gnu::always_inline]] void record_allocation(protocol::Function function, const HeldBlock& block, size_t size,
                                                Heap heap = Heap::libc, Tracing tracing = Tracing::any) {
    live_map(heap).add(block, size, lane_->is_alone, tracing_of(heap, tracing));
    if (is_paused()) [[unlikely]] {
      return record_without_stack(*lane_, block.record(protocol::Kind::unrecorded, function), size);
    }
    const uint32_t slot = recall(*lane_, caller_);
    const protocol::Word first = block.record(protocol::Kind::allocation, function);
    if (slot == unwind::kNoSlot || size >= protocol::kSizeFollows)
      return record_with_walk(*lane_, copy_of(caller_), first, size);
    protocol::RingWriter& writer = reserve(*lane_, 2);
    writer.put(first, size << protocol::StackDelta::kBits |
                          protocol::StackDelta{protocol::StackDelta::kRecalled, slot}.pack());
    writer.publish();
  }

  // Before the real call. `kind` is free, or release for a realloc. Returns whether the block looked live.
  [[gnu::always_inline]] bool record_free(protocol::Kind kind, protocol::Function function, const HeldBlock& block,
                                          Heap heap = Heap::libc) {
    if (!live_map(heap).remove(block, lane_->is_alone, tracing_of(heap))) [[unlikely]] {
      const protocol::Word fields[] = {protocol::index(function), block.address(), kind == protocol::Kind::release};
      send_with_stack(protocol::MessageType::doubtful_free, fields);
      return false;
    }
    reserve(*lane_, 1).publish(block.record(kind, function));
    return true;
  }

  // The usual free of a plain run, with no call, so that its hook needs no frame. False if it has done nothing.
  [[gnu::always_inline]] static bool record_usual_free(const void* block, uintptr_t sp,
                                                       protocol::Function function = protocol::Function::free,
                                                       Heap heap = Heap::libc) {
    Lane* const lane = this_thread().lane;
    if (!enter_without_stamp(lane, sp)) return false;
    const bool is_usual = lane->writer.has_claimed(1) && lane->is_alone &&
                          live_map(heap).remove(block, true, tracing_of(heap, Tracing::plain));
    if (is_usual) [[likely]] {
      lane->writer.publish(protocol::block_word(protocol::Kind::free, function, reinterpret_cast<uintptr_t>(block)));
    }
    leave(*lane);
    return is_usual;
  }

  void advise(protocol::Advice advice, protocol::Word first = 0, protocol::Word second = 0) {
    write_advice(*lane_, advice, first, second);
  }

  // `texts` holds the call's string arguments, each ended by a NUL.
  void record_call(protocol::MessageType type, const protocol::CallRecord& call, std::string_view texts);

  [[gnu::always_inline]] void send(protocol::MessageType type, std::span<const protocol::Word> fields,
                                   std::string_view text = {}) {
    write_message(*lane_, type, fields, text, {});
  }

  [[gnu::always_inline]] void send_with_stack(protocol::MessageType type, std::span<const protocol::Word> fields,
                                              std::string_view text = {}) {
    write_message_with_stack(*lane_, copy_of(caller_), type, fields, text);
  }

  // The moment of this event, for a hook that times a call.
  protocol::Ticks stamp();

  // Its delta may be too long for a record.
  static SentStack walk_with_libunwind(Lane& lane, const unwind::Cursor& caller);

 private:
  // For a function that is not inlined. Given the original, it would keep the whole scope out of registers.
  [[gnu::always_inline]] static unwind::Cursor copy_of(const unwind::Cursor& caller) { return caller; }

  // The first test fails in a forked child, where the lane may no longer exist.
  [[gnu::always_inline]] static bool enter_without_stamp(Lane* lane, uintptr_t sp) {
    if (!wiped_on_fork.solo.is(lane) || lane->busy != 0 || !Solo::skips_stamp(*lane)) [[unlikely]] {
      return false;
    }
    lane->busy = sp;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return true;
  }
  [[gnu::always_inline]] static void leave(Lane& lane) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    lane.busy = 0;
  }

  [[gnu::always_inline]] static protocol::RingWriter& reserve(Lane& lane, size_t words) {
    if (!lane.writer.has_claimed(words)) [[unlikely]] {
      make_room(lane.writer, words);
    }
    return lane.writer;
  }

  [[gnu::always_inline]] static uint32_t recall(Lane& lane, const unwind::Cursor& caller) {
    // The same addresses may now be another module's.
    if (const uint32_t unloads = wiped_on_fork.unloads.load(std::memory_order_relaxed); lane.unloads_seen != unloads)
        [[unlikely]] {
      lane.unloads_seen = unloads;
      lane.walker.forget();
    }
    if (inherited.has_special_stacks) [[unlikely]] {
      return inherited.runtime.recall_stack(lane, copy_of(caller));
    }
    return lane.walker.recall(caller);
  }

  // After recall() has failed.
  static SentStack walk(Lane& lane, const unwind::Cursor& caller);
  static protocol::StackDelta fit_in_record(Lane& lane, protocol::StackDelta delta);
  static void send_deep_stack(Lane& lane, protocol::StackDelta delta);
  static void finish_with_stack(Lane& lane, SentStack stack);

  static void record_with_walk(Lane& lane, const unwind::Cursor& caller, protocol::Word first, size_t size);
  static void write_message_with_stack(Lane& lane, const unwind::Cursor& caller, protocol::MessageType type,
                                       std::span<const protocol::Word> fields, std::string_view text);
  static Lane* enter_and_stamp(uintptr_t sp);
  static protocol::Ticks write_stamp(Lane& lane);
  static void record_without_stack(Lane& lane, protocol::Word first, size_t size);
  static void introduce(Lane& lane);
  static void write_advice(Lane& lane, protocol::Advice advice, protocol::Word first = 0, protocol::Word second = 0);
  static SentStack find_special_stack(Lane& lane, const unwind::Cursor& caller);
  static void write_message(Lane& lane, protocol::MessageType type, std::span<const protocol::Word> fields,
                            std::string_view text, SentStack stack);

  const unwind::Cursor caller_;
  Lane* lane_;
};

}  // namespace tracelens
