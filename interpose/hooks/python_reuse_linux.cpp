#include "interpose/hooks/python_reuse.h"

#include <algorithm>

#include "interpose/hooks/heap.h"
#include "interpose/runtimes/python/interpreter.h"

namespace tracelens {
namespace {

// The types that have a free list, but for iterators, which nobody keeps. The commonest come first.
constexpr const char* kReusedTypeNames[] = {"PyLong_Type",      "PyTuple_Type",  "PyFloat_Type",   "PyList_Type",
                                            "PyDict_Type",      "PyMethod_Type", "PyComplex_Type", "PySlice_Type",
                                            "PyCFunction_Type", "PyRange_Type",  "PyContext_Type"};
constexpr size_t kIntegers = 0;
constexpr size_t kTuples = 1;

struct ReusedType {
  uintptr_t address;
  uint32_t header_bytes;  // The garbage collector's, before the object.
  uint32_t bytes;         // With that header, and without a tuple's items.
};
constinit ReusedType reused_types[std::size(kReusedTypeNames)]{};

void study_reused_types() {
  constexpr uintptr_t kSizeAfterType = 24;
  constexpr uintptr_t kFlagsAfterType = 160;
  constexpr uintptr_t kHasGarbageCollection = 1 << 14;
  const python::Interpreter& interpreter = python::interpreter;
  for (size_t number = 0; number < std::size(reused_types); ++number) {
    const uintptr_t type = platform::find_symbol(interpreter.module, kReusedTypeNames[number]).start;
    if (type == 0) continue;
    const uintptr_t fields = type + interpreter.offsets.object_type;
    const bool has_header =
        (python::read(fields + kFlagsAfterType) & kHasGarbageCollection) != 0 && !interpreter.is_free_threaded;
    const uint32_t header_bytes = has_header ? 2 * sizeof(void*) : 0;
    reused_types[number] = {type, header_bytes, header_bytes + python::read<uint32_t>(fields + kSizeAfterType)};
  }
  // Only those of one digit are reused, and they have a word for it.
  reused_types[kIntegers].bytes += sizeof(void*);
}

// A PyRefTracer. It records a reuse as a free and an allocation.
int on_python_object(void* given, int event, void* /*data*/) {
  constexpr int kCreated = 0;
  if (event != kCreated) return 0;
  const uintptr_t type_field = word(given) + python::interpreter.offsets.object_type;
  const ReusedType* type = std::ranges::find(reused_types, python::read(type_field), &ReusedType::address);
  if (type == std::end(reused_types)) return 0;
  const size_t items = type == &reused_types[kTuples] ? python::read(type_field + sizeof(void*)) : 0;
  const size_t size = type->bytes + items * sizeof(void*);
  const HeldBlock block(static_cast<char*>(given) - type->header_bytes);
  const bool is_fresh = std::exchange(platform::thread_storage<FreshPythonBlock>().inverted, 0) == ~block.address();
  if (is_fresh || !live_map(Heap::other).contains(block)) return 0;
  if (HookScope scope{unwind::caller_frame()}) {
    scope.record_free(protocol::Kind::free, Function::PyObject_Free, block, Heap::other);
    scope.record_allocation(Function::PyObject_Malloc, block, size, Heap::other);
  }
  if (inherited.describes_events) [[unlikely]] {
    describe_heap_event(unwind::caller_frame(), Function::PyObject_Free, {block.address()}, nullptr);
    describe_heap_event(unwind::caller_frame(), Function::PyObject_Malloc, {size}, block);
  }
  return 0;
}

}  // namespace

void watch_reuse_of_python_objects() {
  using Tracer = int(void*, int, void*);
  const python::Interpreter& interpreter = python::interpreter;
  // A call for each object would cost more than all the rest of sampling.
  if (interpreter.minor < 13 || inherited.settings.sample_bytes != 0 || inherited.is_loaded_late) return;
  // Setting a tracer needs a thread state, and stops all other threads. During the start there are none.
  if (interpreter.is_initialized() != 0 || interpreter.state_of_this_thread() == 0) return;
  static uintptr_t studied_runtime = 0;
  static void* (*attached_state)() = nullptr;
  static Tracer* (*get_tracer)(void**) = nullptr;
  if (std::exchange(studied_runtime, interpreter.runtime) != interpreter.runtime) {
    attached_state = interpreter.function<void*()>("PyThreadState_GetUnchecked");
    get_tracer = interpreter.function<Tracer*(void**)>("PyRefTracer_GetTracer");
  }
  if (attached_state == nullptr || get_tracer == nullptr || attached_state() == nullptr) return;
  if (get_tracer(nullptr) != nullptr) return;
  study_reused_types();
  if (const auto set_tracer = interpreter.function<int(Tracer*, void*)>("PyRefTracer_SetTracer")) {
    set_tracer(on_python_object, nullptr);
  }
}

}  // namespace tracelens
