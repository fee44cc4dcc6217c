#include "interpose/runtimes/python/python.h"

#include "interpose/link/dormancy.h"
#include "interpose/link/link.h"
#include "interpose/link/own_memory.h"
#include "interpose/link/spare_stack.h"
#include "interpose/protocol/python.h"
#include "interpose/runtimes/python/code_table.h"
#include "interpose/runtimes/python/mixed_stack.h"

namespace tracelens::python {
namespace {

using protocol::PythonMessage;
using protocol::Word;

// A module that dlopen has `mapped` may not be relocated yet, so it is left alone until it calls a hook.
enum class Phase : uint8_t { absent, mapped, studying, waiting, traced, refused };

constexpr char kForeignAllocator[] = "it does not use one of Python's own allocators";

constinit std::atomic<Phase> phase{Phase::absent};
constinit platform::Module executable;
HookAllocator hook_allocator = nullptr;
bool is_allocator_unseen = false;  // It could not yet be asked for when tracing began.
uint32_t introduced_generation = 0;
std::atomic<uint32_t> unloads_checked;

bool is_still_loaded() {
  platform::Module module;
  return platform::find_module(interpreter.module.start, module) && module.start == interpreter.module.start &&
         module.end == interpreter.module.end;
}

// 3.12 takes a lock to name its allocator, and that lock exists only while the others of its runtime do.
bool may_ask_for_allocator() {
  constexpr uintptr_t kLockOfInterpreters = 32;
  return interpreter.minor != 12 || read(interpreter.runtime + kLockOfInterpreters) != 0;
}

bool may_change_allocator() { return read(interpreter.finalizing) == 0 && may_ask_for_allocator(); }

void refuse(const char* reason) {
  const ProcessLock lock;
  const Word fields[] = {static_cast<Word>(PythonMessage::refused)};
  send_ahead(protocol::MessageType::python, fields, reason);
  phase = Phase::refused;
}

void begin_tracing() {
  Phase expected = Phase::mapped;
  if (hook_allocator == nullptr || !phase.compare_exchange_strong(expected, Phase::studying)) return;
  const platform::ErrnoKeeper keeper;
  on_spare_stack([] {
    if (const char* reason = study_interpreter(executable)) return refuse(reason);
    const bool waits = is_waiting();
    is_allocator_unseen = !may_ask_for_allocator();
    if (is_allocator_unseen && waits) return phase.store(Phase::mapped);
    if (!open_other_heap()) return refuse("there is no memory for tracing it");
    if (!is_allocator_unseen && !hook_allocator(waits)) return refuse(kForeignAllocator);
    introduced_generation = 0;
    phase = waits ? Phase::waiting : Phase::traced;
  });
}

bool is_interpreters(const unwind::Cursor& caller) { return interpreter.module.contains(cpu::code_address(caller.pc)); }

// PYTHONMALLOC, -X dev and a second Py_Initialize each set the allocator anew, before the first object is made.
[[gnu::always_inline]] inline void keep_allocator_hooked(const MixedStack& stacks, const unwind::Cursor& caller) {
  if (stacks.is_in_python() || !is_interpreters(caller)) return;
  if (interpreter.is_initialized() != 0 || !may_change_allocator()) return;
  const bool is_hooked = hook_allocator(false);
  if (std::exchange(is_allocator_unseen, false) && !is_hooked) refuse(kForeignAllocator);
}

// To each entry of the collector: a forked child has its own.
void introduce_interpreter() {
  const ProcessLock lock;
  if (std::exchange(introduced_generation, inherited.generation) == inherited.generation) return;
  forget_all_code();
  const Word fields[] = {static_cast<Word>(PythonMessage::traced), interpreter.minor, interpreter.is_free_threaded,
                         interpreter.type_type};
  send_ahead(protocol::MessageType::python, fields);
}

// When the lane starts, changes hands, or has seen a module go. False if its stacks must stay native.
[[gnu::noinline]] bool prepare_lane(Lane& lane) {
  const platform::ErrnoKeeper keeper;
  if (const uint32_t unloads = wiped_on_fork.unloads; unloads_checked != unloads) {
    on_spare_stack([] {
      if (!is_still_loaded()) phase = Phase::absent;
    });
    unloads_checked = unloads;
    if (phase != Phase::traced) return false;
  }
  introduce_interpreter();
  if (lane.runtime_state == nullptr) lane.runtime_state = map_own_memory(sizeof(MixedStack));
  if (lane.runtime_state == nullptr) return false;
  auto& stacks = *static_cast<MixedStack*>(lane.runtime_state);
  lane.walker.forget();
  stacks.forget();
  lane.runtime_frames = stacks.words();
  return true;
}

// Null if the stack is to be the native one.
[[gnu::always_inline]] inline MixedStack* stacks_of(Lane& lane, const unwind::Cursor& caller) {
  if (!inherited.settings.traces_python) return nullptr;
  if (const Phase now = phase.load(std::memory_order_acquire); now != Phase::traced) [[unlikely]] {
    if (now == Phase::mapped && is_interpreters(caller)) begin_tracing();
    if (now == Phase::waiting) stop_waiting();
    if (phase != Phase::traced) return nullptr;
  }
  if (lane.runtime_frames == nullptr || lane.walker.depth() == 0) [[unlikely]] {
    if (!prepare_lane(lane)) return nullptr;
  }
  return static_cast<MixedStack*>(lane.runtime_state);
}

}  // namespace

void module_loaded(const platform::Module& module) {
  if (module.path[0] == '\0') executable = module;
  if (!inherited.settings.traces_python || inherited.heap_is_hidden || !is_interpreter(module)) return;
  // A forked child sees its modules again. Of two interpreters, the second stays native.
  inherited.has_special_stacks = true;
  if (phase != Phase::absent && is_still_loaded()) return;
  interpreter.module = module;
  interpreter.is_patched = false;
  interpreter.is_late = module.path[0] != '\0' && (hook_allocator != nullptr || inherited.is_loaded_late);
  phase = Phase::mapped;
}

uint32_t recall_stack(Lane& lane, const unwind::Cursor& caller) {
  MixedStack* stacks = inherited.settings.unwinder == protocol::Unwinder::fast ? stacks_of(lane, caller) : nullptr;
  if (stacks == nullptr) return unwind::kNoSlot;
  const uint32_t slot = stacks->recall(lane, caller);
  keep_allocator_hooked(*stacks, caller);
  return slot;
}

bool find_stack(Lane& lane, const unwind::Cursor& caller, SentStack& stack) {
  MixedStack* stacks = stacks_of(lane, caller);
  if (stacks == nullptr) return false;
  stack = stacks->find(lane, caller);
  keep_allocator_hooked(*stacks, caller);
  return true;
}

void stop_waiting() {
  if (phase != Phase::waiting || is_waiting() || !is_still_loaded() || !may_change_allocator()) return;
  Phase expected = Phase::waiting;
  if (phase.compare_exchange_strong(expected, Phase::mapped)) begin_tracing();
}

void start(HookAllocator hook) {
  hook_allocator = hook;
  // The hooks of an earlier session are still there, and the map of their blocks must suit this one.
  if (phase == Phase::traced) open_other_heap();
  stop_waiting();
  begin_tracing();
}

void stop(void (*unhook_allocator)()) {
  if (phase == Phase::traced && is_still_loaded() && may_change_allocator()) {
    unhook_allocator();
    if (interpreter.allocator_name() == nullptr) return;
  }
  phase = Phase::absent;
}

}  // namespace tracelens::python
