#include "interpose/record/hook_scope.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "interpose/link/log.h"
#include "interpose/link/patched_modules.h"
#include "interpose/protocol/clock.h"
#include "interpose/record/clearing_allowance.h"
#include "interpose/record/sampler.h"
#include "interpose/unwind/code.h"
#include "interpose/unwind/libunwind.h"

namespace tracelens {
namespace {

// How the fast unwinder's stack differs from libunwind's, which is in addresses(). False if it does not.
bool describe_difference(unwind::StackWalker& walker, uint32_t count, char* text, size_t capacity) {
  const uint32_t depth = walker.depth();
  for (uint32_t level = 0; level < depth || level < count; ++level) {
    const uintptr_t ours = level < depth ? cpu::code_address(walker.frames()[depth - 1 - level].pc) : 0;
    const uintptr_t theirs = level < count ? walker.addresses()[level] : 0;
    // libunwind does not add one to an instruction that a signal interrupted.
    if (ours - theirs <= 1) continue;
    if (ours == protocol::kCutMarker && theirs != 0) return false;
    // Where there is no table, libunwind guesses on.
    if (ours == 0 && !unwind::code_lookup.find_code(theirs - 1).exists) return false;
    snprintf(text, capacity, "unwinders differ at frame %u: fast 0x%" PRIxPTR ", libunwind 0x%" PRIxPTR, level, ours,
             theirs);
    return true;
  }
  return false;
}

}  // namespace

[[gnu::always_inline]] inline protocol::Ticks HookScope::write_stamp(Lane& lane) {
  // Samples are too few to be worth it, and their bits in the live map must never be lost to a race.
  const bool may_be_solo = !inherited.describes_events && !inherited.skips_unknown_frees && !this_thread().shared &&
                           !compares_pids(inherited.fork_detection);
  protocol::RingWriter& writer = reserve(lane, 1);
  const protocol::Ticks stamp =
      wiped_on_fork.solo.stamp(lane, may_be_solo, [] { return protocol::unique_stamp(inherited.settings); });
  writer.put(protocol::stamp_word(stamp));
  return stamp;
}

Lane* HookScope::enter_and_stamp(uintptr_t sp) {
  const ThreadState& thread = this_thread();
  if (thread.muted != 0) return nullptr;
  const bool has_joined = wiped_on_fork.status.load(std::memory_order_acquire) == Status::tracing &&
                          !compares_pids(inherited.fork_detection) &&
                          (!inherited.settings.is_attached || inherited.shared.header().closed == 0);
  if (!has_joined && !ensure_joined()) return nullptr;
  Lane* lane = idle_lane(sp);
  if (lane == nullptr) {
    ++inherited.shared.header().lost_events;
    return nullptr;
  }
  lane->busy = sp;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  write_stamp(*lane);
  if (!lane->is_introduced) [[unlikely]] {
    introduce(*lane);
  }
  return lane;
}

constinit StandingAdvice standing_advice{};

// The lane has a new writer: a new thread, or the one thread of a forked child.
[[gnu::noinline]] void HookScope::introduce(Lane& lane) {
  using protocol::Advice;
  const platform::ErrnoKeeper keeper;
  const ThreadState& thread = this_thread();
  const protocol::Word fields[] = {static_cast<protocol::Word>(platform::thread_id()), &lane != thread.lane};
  write_message(lane, protocol::MessageType::thread_started, fields, platform::thread_name().text, {});
  if (thread.ignoring != 0) write_advice(lane, Advice::ignore_thread, 1);
  if (standing_advice.slack_is_used) write_advice(lane, Advice::slack_is_used);
  if (standing_advice.module_that_moves_break != 0) {
    write_advice(lane, Advice::break_is_shared, standing_advice.module_that_moves_break);
  }
  for (const PatchedModule& module : patched_modules()) {
    if (module.start != 0) write_advice(lane, Advice::patched, module.start);
  }
  lane.is_introduced = true;
  reseed_sampler();
  inherited.runtime.thread_started();
}

void HookScope::write_advice(Lane& lane, protocol::Advice advice, protocol::Word first, protocol::Word second) {
  const protocol::Word fields[] = {static_cast<protocol::Word>(advice), first, second};
  write_message(lane, protocol::MessageType::scan_advice, fields, {}, {});
}

protocol::Ticks HookScope::stamp() { return write_stamp(*lane_); }

void HookScope::record_without_stack(Lane& lane, protocol::Word first, size_t size) {
  protocol::RingWriter& writer = reserve(lane, 2);
  writer.put(first);
  writer.put(size);
  writer.publish();
}

void HookScope::record_call(protocol::MessageType type, const protocol::CallRecord& call, std::string_view texts) {
  if (type != protocol::MessageType::heap_event || inherited.settings.events) {
    send_with_stack(type, {reinterpret_cast<const protocol::Word*>(&call), sizeof call / sizeof(protocol::Word)},
                    texts);
  }
  if (inherited.settings.log) log_call(call, texts, type != protocol::MessageType::tentative_call);
}

[[gnu::noinline]] void HookScope::send_deep_stack(Lane& lane, protocol::StackDelta delta) {
  constexpr uint32_t kFramesAtOnce = protocol::kMaxTextBytes / sizeof(protocol::Word);
  do {
    const uint32_t count = std::min(delta.add, kFramesAtOnce);
    const protocol::MessageHeader header{protocol::MessageType::deep_stack, 1,
                                         count * uint32_t{sizeof(protocol::Word)}};
    protocol::RingWriter& writer = reserve(lane, header.words());
    writer.put(header.pack(), delta.keep);
    for (const unwind::Frame& frame : std::span(lane.walker.frames() + delta.keep, count)) {
      writer.put(cpu::code_address(frame.pc));
    }
    writer.publish();
    delta = {delta.keep + count, delta.add - count};
  } while (delta.add != 0);
}

[[gnu::always_inline]] inline protocol::StackDelta HookScope::fit_in_record(Lane& lane, protocol::StackDelta delta) {
  if (delta.keep + delta.add <= protocol::kMaxFramesInRecord) [[likely]] {
    return delta;
  }
  send_deep_stack(lane, delta);
  return {protocol::StackDelta::kAll, 0};
}

[[gnu::noinline]] SentStack HookScope::find_special_stack(Lane& lane, const unwind::Cursor& caller) {
  if (SentStack stack; inherited.runtime.find_stack(lane, caller, stack)) return stack;
  if (std::exchange(lane.runtime_frames, nullptr) != nullptr) lane.walker.forget();
  if (inherited.settings.unwinder != protocol::Unwinder::fast) {
    const SentStack stack = walk_with_libunwind(lane, caller);
    return {fit_in_record(lane, stack.delta), stack.new_slot};
  }
  const uint32_t slot = lane.walker.recall(caller);
  if (slot != unwind::kNoSlot) return {{protocol::StackDelta::kRecalled, slot}};
  const protocol::StackDelta delta = lane.walker.walk(caller, wiped_on_fork.rules);
  return {fit_in_record(lane, delta), lane.walker.remember(caller)};
}

[[gnu::always_inline]] inline SentStack HookScope::walk(Lane& lane, const unwind::Cursor& caller) {
  if (inherited.has_special_stacks) [[unlikely]] {
    return find_special_stack(lane, caller);
  }
  const protocol::StackDelta delta = lane.walker.walk(caller, wiped_on_fork.rules);
  return {fit_in_record(lane, delta), lane.walker.remember(caller)};
}

// The caller has made room for the frames, and one word more.
[[gnu::always_inline]] inline void HookScope::finish_with_stack(Lane& lane, SentStack stack) {
  const protocol::Ring ring = lane.writer.ring();
  const uint64_t head = lane.writer.head();
  const uint32_t count = stack.delta.frames();
  if (const protocol::Word* words = lane.runtime_frames) [[unlikely]] {
    for (uint32_t number = 0; number < count; ++number) ring[head + number] = words[stack.delta.keep + number];
  } else {
    for (uint32_t number = 0; number < count; ++number) {
      ring[head + number] = cpu::code_address(lane.walker.frames()[stack.delta.keep + number].pc);
    }
  }
  __builtin_prefetch(&ring[head + 64], 1);
  lane.writer.skip(count);
  if (stack.new_slot != unwind::kNoSlot) lane.writer.put(protocol::remember_word(stack.new_slot));
  lane.writer.publish();
}

void HookScope::record_with_walk(Lane& lane, const unwind::Cursor& caller, protocol::Word first, size_t size) {
  const SentStack stack = walk(lane, caller);
  if (stack.new_slot != unwind::kNoSlot) clearing_allowance::grant_for_new_stack();
  protocol::RingWriter& writer = reserve(lane, 4 + stack.delta.frames());
  writer.put(first, (size < protocol::kSizeFollows ? size : protocol::kSizeFollows) << protocol::StackDelta::kBits |
                        stack.delta.pack());
  if (size >= protocol::kSizeFollows) writer.put(size);
  finish_with_stack(lane, stack);
}

void HookScope::write_message_with_stack(Lane& lane, const unwind::Cursor& caller, protocol::MessageType type,
                                         std::span<const protocol::Word> fields, std::string_view text) {
  const uint32_t slot = recall(lane, caller);
  write_message(lane, type, fields, text,
                slot != unwind::kNoSlot ? SentStack{{protocol::StackDelta::kRecalled, slot}} : walk(lane, caller));
}

void HookScope::write_message(Lane& lane, protocol::MessageType type, std::span<const protocol::Word> fields,
                              std::string_view text, SentStack stack) {
  if (text.size() > protocol::kMaxTextBytes) text.remove_suffix(text.size() - protocol::kMaxTextBytes);
  const protocol::MessageHeader header{type, static_cast<uint32_t>(fields.size()), static_cast<uint32_t>(text.size()),
                                       stack.delta};
  protocol::RingWriter& writer = reserve(lane, header.words() + 1);
  // A call's record is longer than a line of the cache, and finish_with_stack() fetches only one.
  __builtin_prefetch(&writer.ring()[writer.head() + 64 + 4], 1);
  writer.put(header.pack());
  for (const protocol::Word field : fields) writer.put(field);
  writer.put_text(text);
  finish_with_stack(lane, stack);
}

SentStack HookScope::walk_with_libunwind(Lane& lane, const unwind::Cursor& caller) {
  // libunwind may allocate, and an allocator that is mapping memory holds its own locks.
  if (this_thread().in_allocator != 0) return {lane.walker.walk(caller, wiped_on_fork.rules)};
  const platform::ErrnoKeeper keeper;
  const platform::SignalsBlocked blocked;
  const Muted muted;
  unwind::StackWalker& walker = lane.walker;
  const auto ask_libunwind = [&](uintptr_t* addresses, uint32_t most) {
    return unwind::libunwind::walk(caller, addresses, most, wiped_on_fork.unloads);
  };
  if (inherited.settings.unwinder == protocol::Unwinder::libunwind) {
    const uint32_t count = walker.fill_addresses(ask_libunwind);
    // Looking each address up announces its module.
    uint32_t valid = 0;
    while (valid < count && wiped_on_fork.rules.find(walker.addresses()[valid]).kind() != unwind::Rule::Kind::not_code)
      ++valid;
    return {walker.adopt(valid)};
  }

  // The memo is right if the stack that it recalls is filed in that same slot after a walk.
  walker.rouse_memo();
  const uint32_t recalled = walker.recall(caller);
  const protocol::StackDelta delta = walker.walk(caller, wiped_on_fork.rules);
  const SentStack stack{delta, walker.remember(caller)};
  ++inherited.shared.header().verified_stacks;
  char text[128] = "unwinders differ: the memo recalls another stack than the walk finds";
  const bool memo_is_wrong =
      recalled != unwind::kNoSlot && stack.new_slot != unwind::kNoSlot && recalled != stack.new_slot;
  if (memo_is_wrong ||
      describe_difference(walker, ask_libunwind(walker.addresses(), walker.capacity() + 1), text, sizeof text)) {
    write_message(lane, protocol::MessageType::warning, {}, text, {});
  }
  return stack;
}

}  // namespace tracelens
