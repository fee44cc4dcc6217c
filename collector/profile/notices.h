// The codes of notices, and of the reasons why leaks are unknown. Programs decide by these, never by a text's wording.
// docs/profile-format.md lists them. A reader must allow for codes that it does not know.
#pragma once

namespace tracelens::profile {

// Notice::code, in Profile::notices.
namespace notice {
inline constexpr const char* kCheckpoint = "checkpoint";       // Processes were still running at the write.
inline constexpr const char* kLostEvents = "lost_events";      // Explains Profile::lost_events.
inline constexpr const char* kUntraced = "untraced";           // Repeats Process::untraced.
inline constexpr const char* kRefused = "refused";             // A process could not join, and has no entry.
inline constexpr const char* kStoppedEarly = "stopped_early";  // Tracing of a process ended before it did.
inline constexpr const char* kPaused = "paused";               // Recording was paused or delayed.
inline constexpr const char* kAttached = "attached";           // Recording began with `attach`.
inline constexpr const char* kBudget = "budget";               // The collector reached --max-memory.
inline constexpr const char* kLeftOut = "left_out";            // Ended processes were dropped to keep to --max-memory.
inline constexpr const char* kHiddenHeap = "hidden_heap";      // In reports only: repeats Process::hidden_heaps.
inline constexpr const char* kMaybeLeaked = "maybe_leaked";    // In reports only: Process::maybe_leaked_bytes.
inline constexpr const char* kManagedNames = "managed_names";  // Some .NET methods cannot be named.
inline constexpr const char* kPython = "python";               // A Python interpreter has native stacks only.
inline constexpr const char* kUnnamedCode =
    "unnamed_code";                                        // Java or Node was run without the flags that name its code.
inline constexpr const char* kGcFigures = "gc_figures";    // The GC heap's figures are missing or inexact.
inline constexpr const char* kPoolMisuse = "pool_misuse";  // The program gave tracelens.h something impossible.
inline constexpr const char* kDebugInfo = "debug_info";    // Repeats Module::trouble.
inline constexpr const char* kOutput = "output";           // Trouble with the profile's file or the event log.
inline constexpr const char* kKernel = "kernel";           // The kernel lacks a feature that the tracer would use.
inline constexpr const char* kSnapshot = "snapshot";       // A trigger has taken a snapshot, or could not.
inline constexpr const char* kProcess = "process";         // Something about one process's records.
inline constexpr const char* kOther = "other";
}  // namespace notice

// Process::leaks_unknown_code.
namespace unscanned {
inline constexpr const char* kKilled = "killed";  // Or it ended without passing through libc's exit.
inline constexpr const char* kExec = "exec";
inline constexpr const char* kRunning = "running";
inline constexpr const char* kSampled = "sampled";
inline constexpr const char* kUntraced = "untraced";
inline constexpr const char* kNoScan = "no_scan";  // No scan was asked for.
inline constexpr const char* kTimeout = "timeout";
inline constexpr const char* kSandbox = "sandbox";
inline constexpr const char* kOther = "other";
}  // namespace unscanned

}  // namespace tracelens::profile
