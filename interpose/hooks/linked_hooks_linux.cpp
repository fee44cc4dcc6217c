// Where the patched entry points of a linked-in allocator lead.
#include <bit>
#include <utility>

#include "interpose/hooks/entry_shapes.h"
#include "interpose/hooks/linked_allocators.h"
#include "interpose/link/patched_modules.h"

namespace tracelens {
namespace {

using namespace entry_shapes;
using protocol::PatchSite;

// The latest block that a hook of this file has returned on this thread, inverted so that the leak scan ignores it.
struct LatestBlock {
  uintptr_t inverted;
};

[[gnu::always_inline]] inline uintptr_t& latest_block() { return platform::thread_storage<LatestBlock>().inverted; }

// operator new may run the program's new-handler, and throw. So the thread is not marked as inside the allocator, and
// the block is recorded afterwards, unless another entry point that it went through has done so.
template <Signature kSignature>
[[gnu::always_inline]] inline void* run_operator_new(Original* original, const Arguments& arguments, uintptr_t caller) {
  latest_block() = 0;
  const HeldBlock block(call_with(original, arguments));
  if (latest_block() == ~block.address()) return block;
  const size_t size = size_in<kSignature>(arguments);
  allocate(
      Function::operator_new, size, {size}, [&]() -> void* { return block; }, Content::stale, Heap::other);
  // tcmalloc drops an object with no members as it starts.
  if (size == sizeof(void*) && is_linked_allocators_code(caller)) [[unlikely]] {
    excuse(block);
  }
  return block;
}

template <Signature kSignature>
[[gnu::always_inline]] inline void* run_linked(const PatchSite& site, const Arguments& arguments, uintptr_t caller) {
  auto* original = reinterpret_cast<Original*>(site.original);
  auto* helper = reinterpret_cast<Original*>(site.helper);
  if constexpr (kSignature.function == Function::operator_new && kSignature.shape == Shape::allocates) {
    return run_operator_new<kSignature>(original, arguments, caller);
  } else if constexpr (kSignature.has_twin) {
    return run_with_twin<kSignature>(original, helper, arguments);
  } else {
    return run<kSignature>(original, helper, arguments);
  }
}

// `site` and `true_caller` are words that travel in floating-point registers. Only the preserver gives the second.
template <Signature kSignature>
void* linked_hook(Word a, Word b, Word c, Word d, Word e, Word f, double site_bits, double true_caller) {
  const PatchSite& site = *std::bit_cast<const PatchSite*>(site_bits);
  if (this_thread().in_allocator != 0) return reinterpret_cast<Original*>(site.original)(a, b, c, d, e, f);
  const Arguments arguments = only_arguments<kSignature>(a, b, c, d, e, f);
  uintptr_t caller = word(__builtin_return_address(0));
  const bool is_preserved = site.preserves_registers != 0;
  if (is_preserved) caller = std::bit_cast<uintptr_t>(true_caller);

  // The loader uses an executable's malloc, and its calls are how the library learns of modules.
  if constexpr (kSignature.function == Function::free && kSignature.shape == Shape::frees) {
    if (is_preserved && inherited.loader.contains(caller) && a != 0) [[unlikely]] {
      look_for_unload(unwind::caller_frame(), reinterpret_cast<void*>(a));
    }
  }
  void* result = run_linked<kSignature>(site, arguments, caller);
  if constexpr (kSignature.shape != Shape::frees) latest_block() = ~word(result);
  if constexpr (kSignature.shape == Shape::allocates_into) {
    if (static_cast<int>(word(result)) == 0) latest_block() = ~*reinterpret_cast<Word*>(a);
  }
  if constexpr (kSignature.function == Function::calloc) {
    if (inherited.loader.contains(caller)) [[unlikely]] {
      const HeldBlock block(result);
      watch_calloc_by_loader(block, size_in<kSignature>(arguments));
      return block;
    }
  }
  return result;
}

template <size_t... kNumbers>
const void* hook_among(size_t number, std::index_sequence<kNumbers...> /*unused*/) {
  using Hook = void*(Word, Word, Word, Word, Word, Word, double, double);
  static constexpr Hook* kHooks[] = {
      linked_hook<signature_of(allocator_entries::linked_entry(kNumbers), Heap::other)>...};
  return reinterpret_cast<const void*>(kHooks[number]);
}

}  // namespace

const void* linked_entry_hook(size_t number) {
  return hook_among(number, std::make_index_sequence<allocator_entries::kLinkedEntryCount>());
}

}  // namespace tracelens
