// Tells the collector which file lies at which address, before any stack needs it to know.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/platform/loader.h"
#include "interpose/unwind/code.h"

namespace tracelens {

// Those that the program starts with, at once, while their files are still the ones that were loaded.
void announce_loaded_modules();
void announce_module(const platform::Module& module);
void forget_modules();

// dlopen allocates a record, maps the module, and allocates again. That is the moment to announce it: some programs
// unpack a library, load it and delete it before it has appeared in any stack.
void note_calloc_by_loader(const void* block, size_t bytes);

// Before a new module's constructors, in case the loader has allocated nothing more.
void note_end_of_loading();

// The loader frees its record of a module after unmapping it, and before it lets another thread load anything. That
// catches every unload, libc's own too, with no hook on dlopen or dlclose. Returns the module's id, or 0.
uint64_t note_free_by_loader(const void* block);

// For unwind::CodeLookup.
unwind::Code find_code(uintptr_t address);
unwind::Rule rule_without_table(uintptr_t call);

}  // namespace tracelens
