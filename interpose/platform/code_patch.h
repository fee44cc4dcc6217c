// Changing a module's code.
#pragma once

#include <optional>

#include "interpose/platform/loader.h"
#include "interpose/protocol/patch.h"

namespace tracelens::platform {

// From what it imports. It is quick, and spares the collector a look at nearly every module.
bool may_contain_allocator(const Module& module);

// False also if that cannot be told.
bool is_only_thread();

// Writable memory that a jump from anywhere in the module can reach. Null on failure.
void* map_near(const Module& module, size_t bytes);

// Makes the area executable, and points each entry point at it. Nothing has changed in the module if that fails.
// No thread may be running any of them.
std::optional<protocol::PatchFailure> install_patches(const Module& module, protocol::PatchArea& area);
std::optional<protocol::PatchFailure> install_patches(const Module& module, protocol::ReuseArea& area);

// Calls a PatchSite's hook, and leaves every register as it was, but for a result.
const void* register_preserver();

}  // namespace tracelens::platform
