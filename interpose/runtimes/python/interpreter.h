// Where one CPython keeps what we read. No Python header is needed, so one build serves every version.
#pragma once

#include <cstring>

#include "interpose/platform/loader.h"

namespace tracelens::python {

template <class Value = uintptr_t>
[[gnu::always_inline]] inline Value read(uintptr_t address) {
  Value value;
  memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

// Of fields, in bytes.
struct Offsets {
  uint16_t object_type;
  uint16_t thread_frame;  // The running frame, or 0 where only the record of the innermost call has it.
  uint16_t thread_call;   // That record, a CFrame: each call of the evaluation loop has one on the C stack. Or 0.
  uint16_t call_frame;
  uint16_t call_previous;
  uint16_t frame_code;
  uint16_t frame_previous;
  uint16_t frame_position;  // A number before 3.11, and since then an address.
  uint16_t frame_entry;     // A byte that tells whether the evaluation loop was called for this frame.
  uint16_t frame_copy;      // Which thread's copy of the bytecode it runs, where there are several. Or 0.
  uint16_t code_name;
  uint16_t code_file;
  uint16_t code_first_line;
  uint16_t code_lines;
  uint16_t code_body;  // The number of the first instruction after the prologue. Or 0.
  uint16_t code_copies;
  uint16_t code_instructions;
};

struct Interpreter {
  platform::Module module;
  uint32_t minor;  // Of the version.
  bool is_free_threaded;
  bool is_folded;     // The module holds the interpreter alone, and is not a program that has linked it in.
  bool is_late;       // It was loaded by dlopen.
  bool has_own_heap;  // Its small objects are not from malloc, and have no header for debugging.
  bool is_patched;    // Or that was tried. See hooks/python_reuse.h.
  Offsets offsets;
  uintptr_t runtime;      // &_PyRuntime
  uintptr_t finalizing;   // The address of the pointer to the state of the thread that shuts the interpreter down.
  uintptr_t tracemalloc;  // The variable that holds its flag.
  uintptr_t code_type;
  uintptr_t type_type;
  platform::Definition evaluation_loop;
  uintptr_t (*state_of_this_thread)();
  int (*is_initialized)();
  const char* (*allocator_name)();  // Null if the allocator is not one of Python's own, or is hooked.

  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(platform::find_symbol(module, name).start);
  }
};

[[gnu::visibility("hidden")]] extern Interpreter interpreter;

// Needs no relocation of the module.
bool is_interpreter(const platform::Module& module);

// Fills in `interpreter`, whose module is set and relocated. Returns null, or why its frames cannot be read.
const char* study_interpreter(const platform::Module& executable);

}  // namespace tracelens::python
