// The rare work of the heap hooks.
#include "interpose/hooks/heap.h"
#include "interpose/link/modules.h"

namespace tracelens {

void describe_heap_event(const unwind::Cursor& caller, Function function, const HeapArguments& arguments,
                         const void* result) {
  HookScope scope{caller};
  if (!scope || scope.is_paused()) return;
  const auto [first, second, third] = arguments.values;
  scope.record_call(protocol::MessageType::heap_event,
                    {protocol::index(function), 0, word(result), 0, 0, {first, second, third}}, {});
}

void announce_use_of_slack() {
  if (HookScope scope{unwind::caller_frame()}) scope.advise(protocol::Advice::slack_is_used);
  standing_advice.slack_is_used = true;
}

void look_for_unload(const unwind::Cursor& caller, const void* block) {
  if (this_thread().muted != 0 || !ensure_joined()) return;
  const protocol::Word id[] = {note_free_by_loader(block)};
  if (id[0] == 0) return;
  if (HookScope scope{caller}) scope.send(protocol::MessageType::module_unloaded, id);
}

}  // namespace tracelens
