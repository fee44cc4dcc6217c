#include "interpose/link/spare_stack.h"

#include "interpose/link/own_memory.h"
#include "interpose/link/state.h"

extern "C" void tracelens_call_on_stack(void (*function)(void*), void* argument, void* top);

namespace tracelens {
namespace {

struct SpareStack {
  alignas(16) char room[(32 << 10) - 16];
  SpareStack* next;
  std::atomic<bool> is_taken;
};

// There are as many as were ever needed at once.
constinit std::atomic<SpareStack*> stacks = nullptr;

SpareStack* take_stack() {
  for (SpareStack* stack = stacks; stack != nullptr; stack = stack->next) {
    if (!stack->is_taken && !stack->is_taken.exchange(true)) return stack;
  }
  const platform::ErrnoKeeper keeper;
  auto* stack = static_cast<SpareStack*>(map_own_memory(sizeof(SpareStack)));
  if (stack == nullptr) return nullptr;
  stack->is_taken = true;
  stack->next = stacks;
  while (!stacks.compare_exchange_weak(stack->next, stack)) {
  }
  return stack;
}

}  // namespace

void call_on_spare_stack(void (*function)(void*), void* argument) {
  ThreadState& thread = this_thread();
  if (thread.left_stack_at != 0) return function(argument);
  // A handler would run on our stack, or from the top of a signal stack that the kernel takes to be free.
  const platform::SignalsBlocked blocked;
  SpareStack* stack = blocked ? take_stack() : nullptr;
  if (stack == nullptr) return function(argument);
  thread.left_stack_at = reinterpret_cast<uintptr_t>(&blocked);
  tracelens_call_on_stack(function, argument, stack->room + sizeof stack->room);
  thread.left_stack_at = 0;
  stack->is_taken = false;
}

}  // namespace tracelens
