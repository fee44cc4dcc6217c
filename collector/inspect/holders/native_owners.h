// The native blocks that managed objects and static fields can hold, and the pointers by which they do.
#pragma once

#include "collector/inspect/gc_graph.h"
#include "collector/inspect/holders/modules.h"

namespace tracelens::inspect {

class NativeOwners {
 public:
  struct Link {
    uint32_t object;
    uint32_t word;
    uint32_t block;
  };

  NativeOwners(const GcGraph& managed, HeapGraph& native, Modules& modules, const profile::Profile& profile);

  std::span<const Link> links_of(uint32_t object) const;
  // The block that the native pointer at this address leads to, if that is a static field.
  std::optional<uint32_t> block_behind(uint64_t address) const;
  // "native memory of libcrypto.so.3"
  std::string describe(uint32_t block) const;

  // Takes a block and what it leads to, but for those that are taken already. Calls `visit` for each.
  void take(uint32_t first, const std::function<void(uint32_t block)>& visit);
  // Likewise for the JIT compiler's working memory, which no object holds.
  void take_jit_memory(const std::function<void(uint32_t block)>& visit);
  // Makes the blocks that were taken count for nothing in the native graph.
  void remove_taken();

 private:
  enum class State : uint8_t { free, kept_natively, taken };

  void flood(uint32_t first, State state, const std::function<void(uint32_t block)>& visit);
  const profile::Frame* allocator_of(uint32_t site) const;

  HeapGraph& native_;
  const profile::Profile& profile_;
  std::vector<State> states_;
  std::vector<uint32_t> jit_blocks_;
  std::vector<Link> links_;  // By object.
  std::map<uint64_t, uint32_t> from_static_fields_;
};

}  // namespace tracelens::inspect
