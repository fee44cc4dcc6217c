// The hooks that only watch. Their arguments and results are all words in registers, so one signature serves.
#include "interpose/hooks/call.h"

using tracelens::Function;
using tracelens::protocol::Word;

namespace {

using Signature = Word(Word, Word, Word, Word, Word, Word);

template <Function kFunction>
[[gnu::noinline]] Word traced(Word a, Word b, Word c, Word d, Word e, Word f) {
  tracelens::Call call(kFunction, a, b, c, d, e, f);
  if constexpr (tracelens::Call::must_look_ahead(kFunction)) call.look_ahead();
  return call.returned(tracelens::real<Signature>(kFunction)(a, b, c, d, e, f));
}

}  // namespace

// The label gives the hook its name without clashing with libc's declaration. A hook that is off is a test and a jump.
#define TRACELENS_ROW(name, ...)                                                                                  \
  TRACELENS_EXPORT Word hook_##name(Word, Word, Word, Word, Word, Word) asm(#name);                               \
  Word hook_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                                              \
    void* next = tracelens::real_functions[tracelens::protocol::index(Function::name)];                           \
    if (next == nullptr || tracelens::is_wanted(Function::name)) return traced<Function::name>(a, b, c, d, e, f); \
    return reinterpret_cast<Signature*>(next)(a, b, c, d, e, f);                                                  \
  }
TRACELENS_WRAPPED_CALLS(TRACELENS_ROW)
TRACELENS_MAPPING_CALLS(TRACELENS_ROW)
#undef TRACELENS_ROW
