#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/symbols/jit/file_mapping.h"
#include "collector/symbols/native/symbol.h"

namespace tracelens::jit {

namespace dotnet {
class Runtime;
}

// In a stack, it stands for a garbage-collected heap as the maker of its own mappings. No code lies there.
inline constexpr uint64_t kGcHeapAddress = 2;

struct Target {
  int64_t pid = 0;      // As the collector sees it,
  int64_t own_pid = 0;  // and as the process does.
  std::string session;  // Random and public; the library knows it too, as tracelens::session_name().
  int memory = -1;  // The process's /proc/self/mem, if it handed that over. It stays open while modules are reported.
  bool was_running = false;  // Before `attach`, so its runtime has started without us.
};

// Allocations on a garbage-collected heap that were sampled since the last poll.
struct ManagedSample {
  std::string type;
  std::vector<uint64_t> return_addresses;  // Innermost first.
  uint64_t bytes = 0;                      // The estimate that this sample stands for.
  uint64_t type_handle = 0;                // The address of the runtime's record of the type.
  uint64_t object_bytes = 0;               // Of the object that was sampled.
};

struct RuntimeUpdate {
  std::optional<uint64_t> gc_heap_bytes;
  std::vector<ManagedSample> samples;
  bool has_gap = false;                  // The runtime has dropped events, now or earlier.
  std::vector<profile::Notice> notices;  // Each is given once.
};

// Knows the virtual machine in one process, if it has one. Every process gets one, so it costs nothing until it is
// needed. It is destroyed after the process has ended and the last name has been asked for, and then removes the
// files that tracing made the runtime write.
class RuntimeWatcher {
 public:
  virtual ~RuntimeWatcher() = default;

  // The thread that drains the rings calls these four, so they never block. A module is reported when it first
  // appears in a stack. poll() comes every 50 ms or so, when the process waits in exit, and once after its end.
  virtual void module_seen(const std::string& path) = 0;
  virtual void assembly_mapped(const FileMapping& mapping) = 0;
  virtual void code_seen(uint64_t address) = 0;  // A stack has this address in no module, for the first time.
  virtual RuntimeUpdate poll() = 0;

  // The thread that names addresses calls these two, at the same time as the above, and maybe after the process died.
  // An instruction in no module. If it has no name yet, it is asked for again before each write of the profile,
  // and likewise if its name is provisional.
  virtual std::optional<symbols::Symbol> resolve(uint64_t address) = 0;
  // The native function through which the managed method `caller` reached the interposed `function` by a tail call.
  virtual std::optional<symbols::Symbol> tail_caller(const symbols::Symbol& caller, std::string_view function) = 0;

  // For any thread. Null unless the process has loaded .NET.
  virtual dotnet::Runtime* dotnet() { return nullptr; }
};

}  // namespace tracelens::jit
