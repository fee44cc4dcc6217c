#include "interpose/hooks/real.h"

#include <cstring>

#include "interpose/hooks/start.h"
#include "interpose/link/free_filter.h"
#include "interpose/link/state.h"

namespace tracelens {

void* real_functions[protocol::kFunctionCount];
alignas(16) char bootstrap_heap[kBootstrapBytes];

namespace {

constexpr size_t kHeaderBytes = 16;
size_t bootstrap_used = 0;
std::atomic<size_t> bootstrap_blocks = 0;

void* bootstrap_malloc(size_t size) {
  if (size > kBootstrapBytes || bootstrap_used + size + 2 * kHeaderBytes > kBootstrapBytes) return nullptr;
  char* block = bootstrap_heap + bootstrap_used + kHeaderBytes;
  memcpy(block - kHeaderBytes, &size, sizeof size);
  bootstrap_used += kHeaderBytes + (size + kHeaderBytes - 1) / kHeaderBytes * kHeaderBytes;
  FreeFilter::add(block);
  ++bootstrap_blocks;
  return block;
}

void* bootstrap_calloc(size_t count, size_t size) {
  return __builtin_mul_overflow(count, size, &size) ? nullptr : bootstrap_malloc(size);
}

// The hook deals with a block that is not null.
void* bootstrap_realloc(void* /*block*/, size_t size) { return bootstrap_malloc(size); }

void bootstrap_free(void* /*block*/) {}

long unsupported() {
  errno = ENOSYS;
  return -1;
}

template <class Signature>
void set(Function function, Signature* address) {
  real_functions[protocol::index(function)] = reinterpret_cast<void*>(address);
}

void look_up(Function function) {
  void* address = platform::next_definition(protocol::info(function).name);
  address != nullptr ? set(function, address) : set(function, unsupported);
}

}  // namespace

void* resolve_real_function(Function function) {
  start(protocol::info(function).group == protocol::Group::heap ? Moment::may_allocate : Moment::any);
  if (real_functions[protocol::index(function)] == nullptr) look_up(function);
  return real_functions[protocol::index(function)];
}

void resolve_real_functions() {
#define TRACELENS_ROW(name, ...) resolve_real_function(Function::name);
  TRACELENS_HEAP_FUNCTIONS(TRACELENS_ROW)
  TRACELENS_SPECIAL_CALLS(TRACELENS_ROW)
  TRACELENS_MAPPING_CALLS(TRACELENS_ROW)
  TRACELENS_PLAIN_CALLS(TRACELENS_ROW)
#undef TRACELENS_ROW
  resolve_real_function(Function::malloc_usable_size);
}

void use_bootstrap_heap() {
  inherited.bootstrap_heap = bootstrap_heap;
  set(Function::malloc, bootstrap_malloc);
  set(Function::calloc, bootstrap_calloc);
  set(Function::realloc, bootstrap_realloc);
  set(Function::free, bootstrap_free);
}

void use_real_heap() {
  for (const Function function : {Function::malloc, Function::calloc, Function::realloc, Function::free})
    look_up(function);
}

bool has_bootstrap_blocks() { return bootstrap_blocks != 0; }
void free_bootstrap_block() { --bootstrap_blocks; }

void* move_bootstrap_block(const void* block, void* to, size_t size) {
  size_t held = 0;
  memcpy(&held, static_cast<const char*>(block) - kHeaderBytes, sizeof held);
  return to != nullptr ? memcpy(to, block, held < size ? held : size) : nullptr;
}

}  // namespace tracelens
