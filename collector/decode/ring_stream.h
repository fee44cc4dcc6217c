// Decodes one ring into a ProcessState. The program can write anything there, at any moment: each word is read once,
// and checked before it is used.
#pragma once

#include <span>
#include <stdexcept>

#include "collector/decode/process_state.h"

namespace tracelens::decode {

struct DamagedRing : std::exception {};

class RingStream {
 public:
  RingStream(protocol::Ring ring, ProcessState& state) : reader_(ring), state_(state) {}

  // Sees what has been published. All but this constructor may throw DamagedRing.
  void refresh();
  // Whether records have been published since, which may not be later than `horizon`.
  bool has_late_records(protocol::Ticks horizon) const;
  uint64_t available() const { return reader_.available(); }
  uint64_t capacity() const { return reader_.ring().capacity(); }

  // Whether there is a record, whose time is then known.
  bool peek();
  protocol::Ticks time() const { return time_; }
  // Whether the record at hand is the first of those that share that time.
  bool is_at_stamp() const { return reader_.position() == stamped_at_ + 1; }

  // Applies records until one is later than `limit`, and returns whether there is one.
  bool run_until(protocol::Ticks limit);
  void release();
  // If it waits for room. Also for when the ring will not be read again.
  void wake_writer();

  // An exec that has not been heard to fail has succeeded.
  void settle_tentative_call();

  StackId current_stack() const { return stack_.levels[stack_.depth].node; }
  // `merged_into` is empty if the sites have kept their numbers.
  void follow(track::Folding& folding, const std::vector<uint32_t>& merged_into);

  // The blocks that a realloc has out of the table.
  struct Released {
    uint64_t address;
    std::optional<track::Block> block;
  };
  const std::vector<Released>& released() const { return released_; }

 private:
  struct Message {
    protocol::MessageType type;
    std::span<const protocol::Word> fields;
    std::string_view text;
    StackId stack;
    bool is_walked;  // Its stack is now the ring's, and not one that was recalled.

    protocol::Word operator[](size_t number) const {
      return number < fields.size() ? fields[number] : throw DamagedRing();
    }
  };

  // A stack that the writer has filed, and the site of the last allocation that it had.
  struct Filed {
    StackId stack{};
    uint32_t site : 27 = 0;
    uint32_t function : 5 = kNoFunction;
  };
  static constexpr uint32_t kNoFunction = 31;

  void look_ahead();
  Filed& filed(uint64_t slot);
  StackId read_stack(protocol::StackDelta delta, uint64_t offset);
  void extend_stack(uint64_t keep, std::string_view frames);
  uint64_t read_allocation(protocol::Word first);
  void read_free(protocol::Word first);
  uint64_t read_unrecorded(protocol::Word first);
  void release_block(protocol::Function function, uint64_t address, StackId stack, bool looked_live);
  void read_resize(uint32_t site, uint64_t address, uint64_t size);
  void finish_realloc(bool was_freed);
  void note_unknown_block(protocol::Function function, uint64_t address, StackId stack, bool looked_live);
  track::SiteKey key(protocol::Function function, StackId stack) const;

  // In messages.cpp.
  uint64_t read_message(protocol::Word first);
  void apply(const Message& message);
  void start_thread(const Message& message);
  void load_module(const Message& message);
  void answer_patching(const Message& message);
  void apply_pool_event(const Message& message);
  void take_advice(const Message& message);
  void take_python_message(const Message& message);  // In python_messages.cpp.
  void note_source_of_mapping(const track::CallEvent& call);
  track::MemorySource* calling_module();
  track::CallEvent decode_call(const Message& message) const;

  // In unwind_messages.cpp.
  void answer_unwinder(const Message& message);
  void answer(const Message& question, const std::vector<protocol::Word>& words);

  static constexpr uint32_t kNoThread = UINT32_MAX;

  protocol::RingReader reader_;
  ProcessState& state_;
  protocol::Ticks time_{};
  uint64_t stamped_at_ = 0;
  uint64_t looked_ahead_to_ = 0;
  uint64_t released_to_ = 0;
  int64_t tid_ = 0;
  uint32_t thread_ = kNoThread;
  bool is_ignoring_ = false;  // What the thread allocates is not to count as leaked.
  RingStack stack_;
  std::vector<Filed> filed_;
  std::vector<Released> released_;
  std::optional<track::CallEvent> tentative_call_;
  std::string tentative_texts_;
  std::optional<std::pair<symbols::ModuleId, symbols::UnwindSections>> unwind_sections_;  // While they are fetched.
};

}  // namespace tracelens::decode
