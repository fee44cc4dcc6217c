// What the runtime's own records say of the methods that it has compiled, read from the process's memory.
// The records are private to the runtime: only the versions with a known IlMapFormat are read.
#pragma once

#include <map>
#include <mutex>

#include "collector/symbols/dotnet/il_map.h"
#include "collector/symbols/dotnet/loaded_files.h"

namespace tracelens::jit::dotnet {

struct MethodRecord {
  uint64_t start = 0;
  uint64_t end = 0;
  uint32_t row = 0;              // In its assembly's table of methods.
  std::string debug_info;        // Up to the end of the map to IL.
  std::string assembly;          // Only if it was searched for.
  bool may_be_unloaded = false;  // With a collectible context, and other code can then take its place.
};

// Safe to share between threads.
class CompiledMethods {
 public:
  CompiledMethods(const ProcessInfo& process, IlMapFormat format) : process_(process), format_(format) {}

  IlMapFormat format() const { return format_; }

  // Copies the record of a method in the perf map, as the process may end before the method's frames are named.
  void remember(uint64_t start, uint64_t size);
  // Likewise for the method at an address that the perf map lacks, if there is one.
  void search(uint64_t address, const LoadedFiles& files);
  std::optional<MethodRecord> remembered(uint64_t address) const;

 private:
  void keep(MethodRecord record);
  uint64_t chunk_of(uint64_t descriptor) const;
  MethodRecord read_record(uint64_t start, uint64_t size, uint64_t header) const;
  std::string read_debug_info(uint64_t address) const;
  uint64_t code_size(uint64_t header) const;

  const ProcessInfo& process_;
  const IlMapFormat format_;
  mutable std::mutex mutex_;
  std::map<uint64_t, MethodRecord> records_;  // By start.
};

}  // namespace tracelens::jit::dotnet
