// A copy of the objects and references on a .NET process's GC heap, from which its holders are worked out afterwards.
#pragma once

#include "collector/inspect/heap_graph.h"
#include "collector/symbols/dotnet/runtime_types.h"
#include "collector/symbols/jit/runtime_watcher.h"
#include "collector/track/managed_origins.h"

namespace tracelens::inspect {

struct GcGraph {
  // The `word` of a reference that is in no field: from a dependent handle's key to its value, and from an object of a
  // collectible type to what keeps that type loaded.
  static constexpr uint32_t kNoField = 0;

  struct Type {
    uint64_t address = 0;
    std::string name;
    bool is_array = false;
    std::vector<jit::dotnet::RuntimeTypes::Field> fields;
  };

  enum class Source : uint8_t {
    static_field,
    thread_static_field,
    strong_handle,
    pinned_handle,
    thread_storage,
    stack,
    finalizer_queue,
  };
  struct Root {
    Source source;
    uint32_t owner = 0;        // Index into `statics` for a field, and into `stacks` for a stack.
    uint64_t place = 0;        // Where the reference lies. 0 for a register.
    uint64_t target = 0;       // The object's address while the heap is read, and then its number.
    bool is_interior = false;  // It points into the middle of the object.
  };
  struct Stack {
    struct Frame {
      uint64_t return_address;  // Into its function.
      uint64_t end;
    };

    int64_t tid = 0;
    bool is_main = false;
    std::vector<Frame> frames;  // Innermost first.
  };

  std::string failure;  // Why it is of no use, as a clause.

  HeapGraph objects;  // The site of each is an index into `types`. Some of them may be garbage.
  std::vector<Type> types;
  std::vector<uint32_t>
      closed_handles;  // The SafeHandles that have been disposed, in order. They keep their old values.
  std::vector<Root> roots;
  std::vector<jit::dotnet::RuntimeTypes::StaticField> statics;
  std::vector<Stack> stacks;
  track::ManagedOrigins origins;
  std::shared_ptr<jit::RuntimeWatcher> runtime;
};

}  // namespace tracelens::inspect
