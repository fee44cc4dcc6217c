// What the library does inside a process that hosts a virtual machine.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/protocol/records.h"
#include "interpose/unwind/rule.h"

namespace tracelens::dotnet {

// A module was loaded at the start, or has appeared in a stack for the first time. The executable's path is empty.
void module_seen(const char* path);

// The program has mapped part of a file. If that is an assembly the collector is told now, as it may have no chance
// to look for itself before the process is killed.
void file_mapped(uintptr_t start, size_t bytes, int protection, int descriptor, uint64_t offset);

// A thread has made its first call. The runtime starts one for each subscriber to its events.
void thread_started();

// Whether the runtime made this call, which has returned, only to write the perf map or to send us its events.
bool is_caused_by_tracing(const protocol::CallRecord& call);

bool hosts_dotnet();

// How to leave the frame that made the call at `address`, which is in no module.
unwind::Rule rule_for_generated_code(uintptr_t address);

}  // namespace tracelens::dotnet
