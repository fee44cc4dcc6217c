// Finds the entry points of an allocator that is linked into a module.
#pragma once

#include "collector/patch/module_code.h"

namespace tracelens::patch {

// Which of them a module has. It may have several, and then all are hooked or none.
struct Families {
  std::set<std::string> jemalloc_prefixes;
  bool mimalloc = false;
  bool tcmalloc = false;
  bool defines_malloc = false;

  bool is_known() const { return !jemalloc_prefixes.empty() || mimalloc || tcmalloc; }
  bool any() const { return is_known() || defines_malloc; }
};

struct EntryPoint {
  uint16_t number = 0;  // See allocator_entries::linked_entry().
  uint64_t helper = 0;
  bool has_other_name = false;  // A function that is none of the allocator's has the same address.
};

struct LinkedAllocator {
  Families families;
  std::map<uint64_t, EntryPoint> entries;  // By address.
  Addresses code;                          // The entries, and all that they call.

  Addresses entry_addresses() const;
};

// By names alone.
Families find_families(const ModuleNames& names);

// Nothing if its malloc only passes calls on through a pointer: they are seen where they arrive. Throws Unsafe.
std::optional<LinkedAllocator> find_entry_points(const Families& families, const ModuleNames& names, ModuleCode& code);

// Whether a function's name marks it as a part of one of these allocators.
bool is_named_as_allocators(const Families& families, std::string_view name);

}  // namespace tracelens::patch
