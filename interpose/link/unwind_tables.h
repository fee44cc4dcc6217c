// The unwind tables that the loader does not lead to: those that a JIT compiler gives to __register_frame, those of a
// module that has no .eh_frame_hdr, and .debug_frame. The collector finds the last two, as it has the module's files.
#pragma once

#include "interpose/platform/loader.h"
#include "interpose/unwind/frame_entries.h"

namespace tracelens {

// For unwind::CodeLookup.
bool find_unindexed_entry(uintptr_t address, unwind::FrameEntry& entry);

// `tables` ends with null. They replace any that `owner` had.
void register_tables(const void* owner, const uint8_t* const* tables);
void deregister_tables(const void* owner);

// When the loader frees its record of a module.
void forget_tables_of_module(const void* handle);
// After a time in which unloads were not seen.
void forget_tables_of_all_modules();

// If the module is an unwinder, such as libgcc_s, hooks __register_frame and its kin there. Exporting those hooks would
// change programs: they would find the functions with no unwinder loaded, or miss a plug-in's own.
void watch_frame_registration(const platform::Module& module, bool may_be_bound);

}  // namespace tracelens
