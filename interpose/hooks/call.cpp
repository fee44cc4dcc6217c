#include "interpose/hooks/call.h"

#include <netdb.h>

#include <cstdio>

#include "interpose/hooks/call_arguments.h"
#include "interpose/hooks/call_effects.h"
#include "interpose/link/inherited_heap.h"
#include "interpose/link/patched_modules.h"
#include "interpose/link/spare_stack.h"
#include "interpose/runtimes/dotnet/managed.h"

namespace tracelens {
namespace {

using protocol::Result;
using protocol::Word;

bool stream_failed(const protocol::CallRecord& call, const protocol::FunctionInfo& info) {
  const int stream = protocol::find_argument(info.arguments, "f");
  return call.result < call.arguments[stream - 1] && call.arguments[stream - 2] != 0 &&
         ferror_unlocked(reinterpret_cast<FILE*>(call.arguments[stream])) != 0;
}

void decode_result(protocol::CallRecord& call, const protocol::FunctionInfo& info, Word result) {
  const Word as_int = Word(static_cast<int>(result));
  const auto set = [&](Word value, bool failed) {
    call.result = value;
    if (failed) call.error = errno != 0 ? errno : protocol::kUnnamedError;
  };
  switch (info.result) {
    case Result::none:
    case Result::unseen:
      return;
    case Result::identifier:
      return set(uint32_t(result), false);
    case Result::error_number:
      call.result = call.error = as_int;
      return;
    case Result::lookup:
      if (as_int != 0) call.error = protocol::kLookupError + uint16_t(result);
      return set(as_int, as_int == Word(EAI_SYSTEM));
    case Result::status:
      if (as_int != 0) call.error = protocol::kUnnamedError;
      return set(as_int, false);
    case Result::items:
      call.result = result;
      return set(result, stream_failed(call, info));
    case Result::integer:
    case Result::descriptor:
    case Result::control:
    case Result::messages:
      return set(as_int, as_int == ~Word{0});
    case Result::length:
    case Result::bytes:
    case Result::address:
      return set(result, result == ~Word{0});
    case Result::pointer:
    case Result::stream:
    case Result::folder:
      return set(result, result == 0);
  }
}

}  // namespace

void Call::look_ahead(Word seventh_argument) {
  if (!is_traced(function())) return;
  const platform::ErrnoKeeper keeper;
  beforehand_.closed = descriptor_to_close(record_);
  if (inherited.describes_events || protocol::info(function()).result == Result::descriptor) {
    note_address_room(record_, seventh_argument, beforehand_);
  }
  began_ = protocol::now(inherited.settings);
}

// Apart, so that only the calls that need it use this much stack.
[[gnu::noinline]] void Call::record_in_detail(HookScope& scope, protocol::MessageType type) {
  const platform::ErrnoKeeper keeper;
  char text[sizeof(protocol::CallEffects) + kMaxArgumentText];
  size_t length = 0;
  bool wants_arguments = inherited.describes_events || (protocol::names_socket(function()) && follows_descriptors());
  if (protocol::kHasEffects[record_.function]) {
    protocol::CallEffects effects = find_effects(record_, beforehand_, began_);
    effects.is_paused = scope.is_paused();
    if (effects.is_paused != 0 && effects.last_closed < 0) return;
    wants_arguments |= effects.opened[0].descriptor >= 0;
    memcpy(text, &effects, length = sizeof effects);
  }
  if (wants_arguments) length += decode_arguments(record_, beforehand_, text + length);
  scope.record_call(type, record_, {text, length});
}

void Call::keep_for_later(Word result) {
  decode_result(record_, protocol::info(function()), result);
  if (protocol::info(function()).group == protocol::Group::mapping) keep_early_mapping(record_, caller_.pc);
}

void Call::record(Word result, protocol::MessageType type) {
  const protocol::FunctionInfo& info = protocol::info(function());
  if (info.result != Result::unseen && type != protocol::MessageType::tentative_call) {
    record_.duration_ticks = Word(protocol::now(inherited.settings)) - Word(began_);
    record_.duration_ticks += record_.duration_ticks == 0;  // 0 is for a call whose end is not seen.
  }
  record_.began_ticks = Word(began_);
  decode_result(record_, info, result);
  record_.inside_allocator =
      this_thread().in_allocator != 0 || (inherited.allocator_is_foreign && inherited.allocator.contains(caller_.pc));
  if (info.group == protocol::Group::mapping && is_linked_allocators_code(caller_.pc)) record_.inside_allocator = 1;
  if (info.group == protocol::Group::mapping && record_.inside_allocator != 0) note_allocators_mapping(record_);
  if (info.group >= protocol::Group::file && dotnet::is_caused_by_tracing(record_)) return;
  HookScope scope{caller_};
  if (!scope) return;
  if ((function() == Function::mmap || function() == Function::mmap64) && record_.error == 0) {
    const Word* arguments = record_.arguments;
    dotnet::file_mapped(result, arguments[1], int(arguments[2]), int(arguments[4]), arguments[5]);
  }
  // A mapping made during a pause may be unmapped after it, and a descriptor from before it may be closed during it.
  if (scope.is_paused() && info.group != protocol::Group::mapping && !protocol::closes_descriptors(info)) return;
  if (inherited.describes_events || protocol::kHasEffects[record_.function] || protocol::names_socket(function())) {
    if (scope.is_on_thread_stack()) return record_in_detail(scope, type);
    return on_spare_stack([&] { record_in_detail(scope, type); });
  }
  scope.record_call(type, record_, {});
}

}  // namespace tracelens
