#include "interpose/hooks/python_reuse.h"

#include <algorithm>

#include "interpose/hooks/heap.h"
#include "interpose/link/patched_modules.h"
#include "interpose/link/spare_stack.h"
#include "interpose/platform/code_patch.h"
#include "interpose/runtimes/python/interpreter.h"

namespace tracelens {
namespace {

// The types that have a free list, but for iterators, which nobody keeps. The commonest come first.
constexpr const char* kReusedTypeNames[] = {"PyLong_Type",  "PyFloat_Type",     "PyTuple_Type",  "PyList_Type",
                                            "PyFrame_Type", "PyDict_Type",      "PyMethod_Type", "PyComplex_Type",
                                            "PySlice_Type", "PyCFunction_Type", "PyRange_Type",  "PyContext_Type"};
constexpr size_t kIntegers = 0;

struct ReusedType {
  uintptr_t address;
  uint32_t header_bytes;  // The garbage collector's, before the object.
  uint32_t bytes;         // With that header, and without a tuple's items or a frame's variables.
  uint32_t item_bytes;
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
    reused_types[number] = {type, header_bytes, header_bytes + python::read<uint32_t>(fields + kSizeAfterType),
                            python::read<uint32_t>(fields + kSizeAfterType + sizeof(void*))};
  }
  // Only those of one digit are reused, and they have a word for it.
  reused_types[kIntegers].bytes += sizeof(void*);
  reused_types[kIntegers].item_bytes = 0;
}

// It records a reuse as a free and an allocation.
[[gnu::noinline]] void note_object_not_fresh(void* given) {
  const uintptr_t type_field = word(given) + python::interpreter.offsets.object_type;
  const ReusedType* type = std::ranges::find(reused_types, python::read(type_field), &ReusedType::address);
  if (type == std::end(reused_types)) return;
  const HeldBlock block(static_cast<char*>(given) - type->header_bytes);
  if (!is_in_other_heap(block)) return;
  const size_t size =
      type->bytes + (type->item_bytes != 0 ? python::read(type_field + sizeof(void*)) * type->item_bytes : 0);
  if (HookScope scope{unwind::caller_frame()}) {
    scope.record_free(protocol::Kind::free, Function::PyObject_Free, block, Heap::other);
    scope.record_allocation(Function::PyObject_Malloc, block, size, Heap::other);
  }
  if (inherited.describes_events) [[unlikely]] {
    describe_heap_event(unwind::caller_frame(), Function::PyObject_Free, {block.address()}, nullptr);
    describe_heap_event(unwind::caller_frame(), Function::PyObject_Malloc, {size}, block);
  }
}

// Most objects are in the block that was just allocated: at its start, or after the garbage collector's header.
[[gnu::always_inline]] inline void note_object(void* object) {
  const uintptr_t offset = word(object) - ~std::exchange(platform::thread_storage<FreshPythonBlock>().inverted, 0);
  if ((offset & ~uintptr_t{2 * sizeof(void*)}) != 0) note_object_not_fresh(object);
}

// A PyRefTracer.
int on_python_object(void* object, int event, void* /*data*/) {
  constexpr int kCreated = 0;
  if (event == kCreated) note_object(object);
  return 0;
}

// What the interpreter called before it was patched, and the flag that must be set for that, if there is one.
void (*original_callee)(void* object) = nullptr;
const int* is_tracemalloc_running = nullptr;

// The interpreter ignores what its own callee returns.
void on_new_reference(void* object) {
  note_object(object);
  if (is_tracemalloc_running == nullptr || *is_tracemalloc_running != 0) original_callee(object);
}

// The answer has come through memory that the program could write to.
bool is_whole(protocol::ReuseArea& area, size_t bytes, const platform::Module& module) {
  return bytes != 0 && area.bytes() == bytes && module.contains(area.callee) &&
         std::ranges::all_of(std::span(area.edits(), area.edit_count), [&](const protocol::CodeEdit& edit) {
           return edit.length <= sizeof edit.expected && platform::is_code(module, edit.address);
         });
}

bool fill_and_install(const platform::Module& module, protocol::ReuseArea& area) {
  const std::span words(reinterpret_cast<protocol::Word*>(&area), protocol::kMaxPatchBytes / sizeof(protocol::Word));
  const size_t count = ask_about_patches(protocol::PatchStep::python, module, word(&area), words);
  if (!is_whole(area, count * sizeof(protocol::Word), module)) return false;
  area.hook = reinterpret_cast<uintptr_t>(on_new_reference);
  original_callee =
      reinterpret_cast<void (*)(void*)>(area.is_callee_in_slot != 0 ? python::read(area.callee) : area.callee);
  const uintptr_t flag = area.flag_offset != 0 ? python::interpreter.tracemalloc + area.flag_offset : 0;
  is_tracemalloc_running = reinterpret_cast<const int*>(flag);
  return !platform::install_patches(module, area);
}

void patch_interpreter() {
  const platform::Module& module = python::interpreter.module;
  // A program that has linked the interpreter in might check its own code.
  void* const memory = python::interpreter.is_folded ? platform::map_near(module, protocol::kMaxPatchBytes) : nullptr;
  auto* area = static_cast<protocol::ReuseArea*>(memory);
  if (area != nullptr && fill_and_install(module, *area)) return;
  if (area != nullptr) platform::unmap(area, protocol::kMaxPatchBytes);
  ask_about_patches(protocol::PatchStep::python_failed, module, 0);
}

void set_reference_tracer() {
  using Tracer = int(void*, int, void*);
  const python::Interpreter& interpreter = python::interpreter;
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

}  // namespace

void watch_reuse_of_python_objects() {
  python::Interpreter& interpreter = python::interpreter;
  // A call for each object would cost more than all the rest of sampling.
  if (inherited.settings.sample_bytes != 0 || inherited.is_loaded_late) return;
  // Setting a tracer needs a thread state, and no other thread may run meanwhile. During the start there are none.
  if (interpreter.is_initialized() != 0 || interpreter.state_of_this_thread() == 0) return;
  if (interpreter.minor >= 13) return set_reference_tracer();
  if (!interpreter.has_own_heap || std::exchange(interpreter.is_patched, true)) return;
  const platform::ErrnoKeeper keeper;
  study_reused_types();
  on_spare_stack(patch_interpreter);
}

}  // namespace tracelens
