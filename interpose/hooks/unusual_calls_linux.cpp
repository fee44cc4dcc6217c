// The hooks that only watch, but that the common signature does not serve.
#include "interpose/hooks/call.h"

using namespace tracelens;
using protocol::Word;

#define TRACELENS_ROW(name, ...)                                                          \
  TRACELENS_EXPORT Word hook_##name(Word, Word, Word, Word, Word, Word, Word) asm(#name); \
  Word hook_##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g) {              \
    auto* next = real<decltype(hook_##name)>(Function::name);                             \
    if (!is_traced(Function::name)) return next(a, b, c, d, e, f, g);                     \
    Call call(Function::name, a, b, c, d, e, f);                                          \
    call.look_ahead(g);                                                                   \
    return call.returned(next(a, b, c, d, e, f, g));                                      \
  }
TRACELENS_LINUX_WIDE_CALLS(TRACELENS_ROW)
#undef TRACELENS_ROW

namespace {

// `frame` is the stub's: the caller's frame pointer, then the return address.
void* record_before_jump(Function function, void*& shortcut, const uintptr_t* frame, Word a, Word b, Word c) {
  const unwind::Cursor caller{Word(frame + 1), frame[1], Word(frame + 2), frame[0]};
  Call(caller, function, a, b, c).returned(0);
  void* next = real<void>(function);
  if (inherited.has_joined && !is_traced(function)) shortcut = next;
  return next;
}

}  // namespace

// For the stubs in jumps_linux_*.S. Once a function is known to be off, its stub takes the shortcut.
#define TRACELENS_ROW(name, ...)                                                          \
  extern "C" {                                                                            \
  void* tracelens_shortcut_##name = nullptr;                                              \
  void* tracelens_before_##name(Word a, Word b, Word c, const uintptr_t* frame) {         \
    return record_before_jump(Function::name, tracelens_shortcut_##name, frame, a, b, c); \
  }                                                                                       \
  }
TRACELENS_LINUX_JUMPED_CALLS(TRACELENS_ROW)
#undef TRACELENS_ROW
