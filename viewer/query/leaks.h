// What is known of a process's leaks, and which of them are direct.
#pragma once

#include <map>

#include "viewer/query/figures.h"
#include "viewer/query/owners.h"

namespace tracelens::viewer {

LeakDetail leak_detail(const Process& process);

// The leak figures of each row of `heap_sites` that has any. The direct ones are 0 where they are unknown.
std::map<uint32_t, Heap> leaks_by_site(const Process& process);

// What the .NET or Python runtime itself lost in a process. It is listed apart, as the program can do nothing about it.
Heap runtime_leaks(const Process& process, const Owners& owners);

// Which part of the process its leak figures cover, as in "nothing leaked in the traced heap". Empty if all of it.
std::string_view leak_coverage(bool is_partly_recorded, bool has_hidden_heap);

}  // namespace tracelens::viewer
