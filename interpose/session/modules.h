// Tells the collector which file lies at which address, before any stack needs it to know.
#pragma once

#include <cstdint>

namespace tracelens {

// Those that the program starts with, at once, while their files are still the ones that were loaded.
void announce_loaded_modules();
void forget_modules();

// The loader frees its record of a module after unmapping it, and before it lets another thread load anything. That
// catches every unload, libc's own too, with no hook on dlopen or dlclose. Returns the module's id, or 0.
uint64_t note_free_by_loader(const void* block);

}  // namespace tracelens
