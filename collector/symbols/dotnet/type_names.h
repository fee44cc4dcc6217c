#pragma once

#include <map>

#include "collector/symbols/dotnet/loaded_files.h"

namespace tracelens::jit::dotnet {

// The first text that a Module's fields point to and that `is_wanted` takes. Its assembly's name is one of them.
std::string find_text_in_module(const ProcessInfo& process, uint64_t module,
                                const std::function<bool(const std::string&)>& is_wanted);

// The name of the assembly whose Module the MethodTable at `type` points to. Empty if it cannot be told.
std::string assembly_of_type(const ProcessInfo& process, const LoadedFiles& files, uint64_t type);

// The runtime's events call a nested type by its own name alone. This puts the outer types before it.
// For one thread at a time.
class TypeNames {
 public:
  TypeNames(const ProcessInfo& process, const LoadedFiles& files) : process_(process), files_(files) {}

  // `type` is the address of the MethodTable. The name stays as it is unless the assembly confirms it.
  std::string qualify(uint64_t type, const std::string& name);

 private:
  std::string work_out(uint64_t type, const std::string& name);
  const MetadataTables* metadata_of(const std::string& assembly);

  const ProcessInfo& process_;
  const LoadedFiles& files_;
  std::map<std::pair<uint64_t, std::string>, std::string> known_;
  std::map<std::string, std::optional<MetadataTables>> metadata_;
};

}  // namespace tracelens::jit::dotnet
