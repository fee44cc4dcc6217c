// Times a call and records it afterwards. Nothing is held meanwhile, so the call may block, be cancelled, or never
// return.
#pragma once

#include "interpose/hooks/real.h"
#include "interpose/session/hook_scope.h"
#include "interpose/session/startup.h"
#include "interpose/wire/clock.h"

namespace tracelens {

inline bool is_traced(Function function) { return session.settings.traced[wire::index(function)]; }

class Call {
 public:
  template <class... Arguments>
  [[gnu::always_inline]] explicit Call(Function function, Arguments... arguments)
      : caller_(unwind::caller_frame()), record_{wire::index(function), 0, 0, 0, 0, {wire::Word(arguments)...}} {
    start();
    if (is_traced(function)) began_ = wire::now(session.settings);
  }

  const unwind::Cursor& caller() const { return caller_; }
  Function function() const { return Function{static_cast<uint8_t>(record_.function)}; }

  // Call this at once after the real function, while errno is still its own.
  template <class Result>
  Result returned(Result result) {
    if (is_traced(function())) record(wire::Word(result));
    return result;
  }

  // For a call that returns only if it fails. The collector holds this record until it knows which happened.
  void may_not_return() {
    if (is_traced(function())) record(0, wire::MessageType::tentative_call);
  }

 private:
  void record(wire::Word result, wire::MessageType type = wire::MessageType::call);

  unwind::Cursor caller_;
  wire::CallRecord record_;
  wire::Ticks began_{};
};

}  // namespace tracelens
