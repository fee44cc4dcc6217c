// What a ring carries: records of 64-bit words, told apart by the low three bits of the first.
//
//   stamp       ticks:61 | kind                  The time of the records that follow it.
//   free        address:56 | function:5 | kind
//   release     address:56 | function:5 | kind   A realloc is about to run. An allocation or a message tells the
//   outcome. allocation  address:56 | function:5 | kind,  size:38 | delta:26,  [size, if it did not fit],  frames
//   unrecorded  address:56 | function:5 | kind,  size                 An allocation during a pause.
//   message     delta:26 | text bytes:16 | fields:8 | type:5 | kind,  fields,  text,  frames
//   remember    slot:61 | kind                   Files the ring's stack, so that later records can name it.
//
// A stack is sent as a change to the ring's previous one: keep its outermost frames, and add these, outermost first.
// Or it is recalled from a slot, which leaves the ring's stack as it is.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/protocol/functions.h"

namespace tracelens::protocol {

using Word = uint64_t;
enum class Ticks : uint64_t {};  // Since the session began.

enum class Kind : uint8_t { invalid, stamp, free, release, allocation, unrecorded, message, remember };

enum class MessageType : uint8_t {
  thread_started,   // tid, whether the ring is for its signal handlers; text: its name. The ring has a new owner.
  thread_named,     // tid, or 0 for the sender; text: the name.
  module_loaded,    // id, bias, start, end, ModuleRole, length of the build id; text: the build id, then the path.
  assembly_mapped,  // start, end, offset in the file, inode, whether it is code; text: the path.
  module_unloaded,  // id
  unwinding,        // An UnwindMessage, and its arguments.
  own_memory,       // start, bytes (0: unmapped). Private memory of the tracer.
  realloc_failed,
  realloc_freed,
  doubtful_free,   // function, address, whether a realloc's outcome follows; stack. The block did not look live.
  heap_event,      // A CallRecord and a stack, beside the compact record, when every event is wanted.
  call,            // A CallRecord; text: the string arguments, each ended by a NUL; stack.
  tentative_call,  // Like a call, sent before an exec. It stands unless launch_failed follows.
  launch,          // pid, ticks before; text: the path, then the arguments, each ended by a NUL. An exec or a spawn.
  launch_failed,   // pid
  child_ended,     // pid, wait status
  exiting,         // status. The sender then waits on the ExitBoard.
  untraced,        // text: why the process's allocations cannot be seen.
  warning,         // text
  scan_advice,     // An Advice, and its two arguments.
  patching,        // A PatchStep, the start of a module, and an argument. See patch.h.
  pool,            // A PoolAction, the pool and the block with their bits inverted, the size; stack.
  mark,            // text: the label.
  deep_stack,      // How many frames of the ring's stack to keep; text: the frames to add.
  python,          // A PythonMessage, and what that has.
  count,
};

// The first three are the numbers in tracelens.h.
enum class PoolAction : uint8_t { allocate = 1, free, release, allocate_unrecorded };
inline constexpr size_t kMaxLabelBytes = 256;

enum class ModuleRole : uint8_t { library, executable, tracer };

struct CallRecord {
  Word function;
  Word duration_ticks;
  Word result;
  Word error;  // An errno value, or 0.
  Word inside_allocator;
  Word arguments[kMaxArguments];
  Word began_ticks;
};

inline constexpr uint32_t kMaxFrames = 32768;
inline constexpr uint32_t kMaxFramesInRecord = 4096;  // A deeper stack is sent ahead, in messages of its own.
// A stack past the limit shares no callers with the next, so each frame that is kept of it costs room in the profile.
inline constexpr uint32_t kFramesOfCutStack = 64;
inline constexpr Word kCutMarker = 1;  // In place of the outermost frame of a stack that was deeper.
inline constexpr uint32_t kStackSlots = 4096;
inline constexpr size_t kMaxFields = 32;
inline constexpr size_t kMaxTextBytes = 16384;

struct StackDelta {
  uint32_t keep = 0;
  uint32_t add = 0;

  static constexpr int kBits = 26;
  static constexpr uint32_t kRecalled = 0x1ffe;  // As `keep`, and then `add` is the slot.
  static constexpr uint32_t kAll = 0x1ffd;       // As `keep`.

  constexpr bool is_recalled() const { return keep == kRecalled; }
  constexpr uint32_t frames() const { return is_recalled() ? 0 : add; }
  constexpr Word pack() const { return Word{keep} << 13 | add; }
  static constexpr StackDelta unpack(Word word) {
    return {static_cast<uint32_t>(word >> 13 & 0x1fff), static_cast<uint32_t>(word & 0x1fff)};
  }
};
inline constexpr StackDelta kNoStack{0x1fff, 0};  // Leaves the ring's stack as it is.
inline constexpr Word kSizeFollows = ~Word{0} >> StackDelta::kBits;

constexpr Kind kind_of(Word first) { return static_cast<Kind>(first & 7); }
constexpr Word stamp_word(Ticks ticks) { return static_cast<Word>(ticks) << 3 | static_cast<Word>(Kind::stamp); }
constexpr Ticks ticks_of(Word first) { return Ticks{first >> 3}; }

constexpr Word remember_word(uint32_t slot) { return Word{slot} << 3 | static_cast<Word>(Kind::remember); }
constexpr uint64_t slot_of(Word first) { return first >> 3; }

constexpr Word block_word(Kind kind, Function function, uintptr_t address) {
  return Word{address} << 8 | index(function) << 3 | static_cast<Word>(kind);
}
constexpr uint64_t address_of(Word first) { return first >> 8; }
constexpr Function function_of(Word first) { return static_cast<Function>(first >> 3 & 31); }

struct MessageHeader {
  MessageType type{};
  uint32_t fields = 0;
  uint32_t text_bytes = 0;
  StackDelta stack = kNoStack;

  constexpr size_t text_words() const { return (text_bytes + 7) / 8; }
  constexpr size_t words() const { return 1 + fields + text_words() + stack.frames(); }
  constexpr Word pack() const {
    return stack.pack() << 32 | Word{text_bytes} << 16 | Word{fields} << 8 | static_cast<Word>(type) << 3 |
           static_cast<Word>(Kind::message);
  }
  static constexpr MessageHeader unpack(Word first) {
    return {static_cast<MessageType>(first >> 3 & 31), static_cast<uint32_t>(first >> 8 & 0xff),
            static_cast<uint32_t>(first >> 16 & 0xffff), StackDelta::unpack(first >> 32)};
  }
};

}  // namespace tracelens::protocol
