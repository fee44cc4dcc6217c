// How the library and the collector put hooks into an allocator that is linked into a module, and into Python.
//
// The collector reads the module's file and writes the code. The library finds room for it, and puts it in place while
// none of the module's code runs. It asks through the ring of modules, and the collector answers in that ring's free
// space, just after the question.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracelens::protocol {

// The first field of a `patching` message. The second is the start of the module.
enum class PatchStep : uint8_t {
  study,     // The answer is one word: the bytes of the PatchArea that is needed. 0 if there is nothing to patch.
  assemble,  // The address of that area. The answer is the area's content, or nothing.
  failed,    // A PatchFailure.
  python,    // The address of a ReuseArea. The answer is its content, or nothing.
  python_failed,
};

enum class PatchFailure : uint8_t { threads, no_room, forbidden, code_differs };

// All that belongs to one entry point. Its first bytes become a jump to `code`, which goes on to `hook` with the
// address of this record in the first floating-point register: the others may all hold arguments.
struct PatchSite {
  uint64_t hook;       // The library fills in these two.
  uint64_t preserver;  // Calls `hook`, and keeps every register. `code` goes there if the callers may count on that.
  uint64_t self;
  uint64_t original;  // In `code`: the instructions that the jump replaces, and a jump to the rest of the function.
  uint64_t helper;    // The entry's twin, or mi_heap_visit_blocks.
  uint64_t address;
  uint16_t entry;  // See allocator_entries::linked_entry().
  uint16_t length;
  uint32_t returns_value;
  uint8_t expected[22];
  uint8_t replacement[22];
  uint32_t preserves_registers;
  uint8_t code[88];
};
static_assert(sizeof(PatchSite) == 192 && offsetof(PatchSite, returns_value) == 52 &&
              offsetof(PatchSite, code) % 8 == 0);

struct CodeSpan {
  uint64_t start;
  uint64_t end;
};

// Followed by its sites, and then by the spans of the allocator's own code in rising order.
struct alignas(64) PatchArea {
  uint32_t site_count;
  uint32_t span_count;

  PatchSite* sites() { return reinterpret_cast<PatchSite*>(this + 1); }
  CodeSpan* spans() { return reinterpret_cast<CodeSpan*>(sites() + site_count); }
  size_t bytes() const { return sizeof *this + site_count * sizeof(PatchSite) + span_count * sizeof(CodeSpan); }
};

// One instruction, and another of the same length.
struct CodeEdit {
  uint64_t address;
  uint8_t length;
  uint8_t expected[7];
  uint8_t replacement[8];
};

// Before 3.13, Python tells only a running tracemalloc of a new object. The edits that follow this record make it call
// `code` with every one, in place of `callee`.
struct ReuseArea {
  uint8_t code[8];  // A jump to `hook`.
  uint64_t hook;    // The library fills it in.
  uint64_t callee;
  uint64_t is_callee_in_slot;  // Then `callee` is the address of a pointer to it.
  // Unless it is 0, `callee` may be called only while tracemalloc's flag is set, which lies this far into its variable.
  uint32_t flag_offset;
  uint32_t edit_count;

  CodeEdit* edits() { return reinterpret_cast<CodeEdit*>(this + 1); }
  size_t bytes() const { return sizeof *this + edit_count * sizeof(CodeEdit); }
};

// That variable is the first of these that the interpreter exports.
inline constexpr const char* kTracemallocVariables[] = {"_Py_tracemalloc_config", "_PyRuntime"};

inline constexpr size_t kMaxPatchBytes = 96 << 10;

}  // namespace tracelens::protocol
