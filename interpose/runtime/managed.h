// What the library does inside a process that hosts a virtual machine.
#pragma once

namespace tracelens::runtime {

// A module was loaded at the start, or has appeared in a stack for the first time. The executable's path is empty.
void module_seen(const char* path);

}  // namespace tracelens::runtime
