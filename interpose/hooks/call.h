// Times a call and records it afterwards. Nothing is held meanwhile, so the call may block, be cancelled, or never
// return.
#pragma once

#include "interpose/hooks/linked_allocators.h"
#include "interpose/hooks/real.h"
#include "interpose/hooks/start.h"
#include "interpose/protocol/clock.h"
#include "interpose/record/hook_scope.h"

namespace tracelens {

// A child of clone with blank thread-local storage can call the plainer functions of libc, and so our hooks on them.
inline bool can_record_here() { return !inherited.has_foreign_storage || platform::has_thread_storage(); }

inline bool is_selected(Function function) { return inherited.settings.traced[protocol::index(function)]; }
// Mappings are always selected, once the collector has said so.
inline bool is_wanted(Function function) {
  return protocol::info(function).group == protocol::Group::mapping || is_selected(function);
}
inline bool is_traced(Function function) { return is_selected(function) && can_record_here(); }

// What only the moment before a call can tell.
struct Beforehand {
  int closed = -1;               // The descriptor of a stream or folder that the call closes.
  uint32_t address_room = 0;     // The size of the buffer for a socket address,
  protocol::Word length_at = 0;  // and where the call puts the address's length.
};

class Call {
 public:
  template <class... Arguments>
  [[gnu::always_inline]] explicit Call(Function function, Arguments... arguments)
      : Call(unwind::caller_frame(), function, arguments...) {}

  // Every field of the record is given, or GCC first clears it with a string instruction, which is slow to start.
  template <class... Arguments>
  [[gnu::always_inline]] Call(const unwind::Cursor& caller, Function function, Arguments... arguments)
      : caller_(caller), record_{protocol::index(function), 0, 0, 0, 0, {protocol::Word(arguments)...}, 0} {
    start();
    if (is_traced(function)) began_ = protocol::now(inherited.settings);
  }

  const unwind::Cursor& caller() const { return caller_; }
  Function function() const { return Function{static_cast<uint8_t>(record_.function)}; }

  // A function that destroys or overwrites what an argument points to needs look_ahead() before it runs.
  static constexpr bool must_look_ahead(Function function) {
    return protocol::find_argument(protocol::info(function).arguments, "FDAM") >= 0;
  }
  void look_ahead(protocol::Word seventh_argument = 0);

  // Call this at once after the real function, while errno is still its own.
  template <class Result>
  Result returned(Result result) {
    if (keeps_early_mappings) [[unlikely]] {
      keep_for_later(protocol::Word(result));
    } else if (is_traced(function())) {
      record(protocol::Word(result));
    }
    return result;
  }

  // For a call that returns only if it fails. The collector holds this record until it knows which happened.
  void may_not_return() {
    if (is_traced(function())) record(0, protocol::MessageType::tentative_call);
  }

 private:
  void record(protocol::Word result, protocol::MessageType type = protocol::MessageType::call);
  void keep_for_later(protocol::Word result);
  void record_in_detail(HookScope& scope, protocol::MessageType type);

  unwind::Cursor caller_;
  protocol::CallRecord record_;
  protocol::Ticks began_{};
  Beforehand beforehand_;
};

}  // namespace tracelens
