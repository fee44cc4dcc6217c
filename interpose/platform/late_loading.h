// The library was loaded by `attach`, into a program that is already running.
#pragma once

namespace tracelens::platform {

// Whether the library comes after libc in the loader's order, so that no reference finds its hooks.
bool is_behind_libc();

}  // namespace tracelens::platform
