#include "interpose/hooks/call.h"

namespace tracelens {
namespace {

using wire::Result;
using wire::Word;

void decode_result(wire::CallRecord& call, Result kind, Word result) {
  const bool is_int = kind == Result::integer || kind == Result::error_number;
  call.result = is_int ? Word(static_cast<int>(result)) : kind == Result::identifier ? Word(uint32_t(result)) : result;
  if (kind == Result::error_number) call.error = call.result;
  if ((kind == Result::pointer && result == 0) ||
      ((kind == Result::integer || kind == Result::address) && call.result == ~Word{0})) {
    call.error = errno;
  }
}

// The program may have passed a bad pointer, and been told EFAULT or something else.
size_t copy_string(Word address, char* text, size_t capacity) {
  size_t length = 0;
  for (; length + 1 < capacity; ++length) {
    if ((length == 0 || (address + length) % 4096 == 0) && !os::is_readable(address + length)) break;
    if ((text[length] = *reinterpret_cast<const char*>(address + length)) == '\0') break;
  }
  text[length] = '\0';
  return length + 1;
}

[[gnu::noinline]] void record_with_texts(HookScope& scope, wire::MessageType type, const wire::CallRecord& call) {
  const char* kinds = wire::kFunctions[call.function].arguments;
  constexpr size_t kLongestText = 512;
  char texts[2 * kLongestText];
  size_t length = 0;
  const os::ErrnoKeeper keeper;
  for (size_t number = 0; kinds[number] != '\0' && length + kLongestText <= sizeof texts; ++number) {
    if (kinds[number] == 's') length += copy_string(call.arguments[number], texts + length, kLongestText);
  }
  scope.record_call(type, call, {texts, length});
}

}  // namespace

void Call::record(Word result, wire::MessageType type) {
  const wire::FunctionInfo& info = wire::info(function());
  decode_result(record_, info.result, result);
  record_.inside_allocator =
      this_thread().in_allocator != 0 || (session.allocator_is_foreign && session.allocator.contains(caller_.pc));
  record_.duration_ticks = Word(wire::now(session.settings)) - Word(began_);
  HookScope scope{caller_};
  // A mapping made during a pause may be unmapped after it.
  if (!scope || (scope.is_paused() && info.group != wire::Group::mapping)) return;
  session.describes_events ? record_with_texts(scope, type, record_) : scope.record_call(type, record_, {});
}

}  // namespace tracelens
