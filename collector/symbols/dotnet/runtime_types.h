// The runtime's records of types and fields (MethodTable, EEClass, FieldDesc), read from a process's memory and named
// from the assemblies' metadata. They are private to the runtime: this knows those of .NET 8, 9 and 10.
#pragma once

#include <unordered_map>

#include "collector/symbols/dotnet/loaded_files.h"

namespace tracelens::jit::dotnet {

// A type is known by the address of its MethodTable, which is also the first word of each of its objects.
// For one thread at a time, and only while no type is being unloaded.
class RuntimeTypes {
 public:
  struct Field {
    uint32_t offset = 0;  // From the object's start.
    std::string name;
  };
  struct StaticField {
    std::string name;  // "Shop.Cache.Orders"
    std::string assembly;
    uint64_t type = 0;           // That declares it.
    bool is_reference = false;   // Or else it is a native pointer. A struct is boxed, and so is a reference too.
    uint64_t address = 0;        // 0 for a thread-static field, which has these instead:
    uint32_t thread_slot = 0;    // the place of its type's array in each thread's array of them,
    uint32_t thread_offset = 0;  // and its offset in the former.
  };

  RuntimeTypes(const ProcessInfo& process, const LoadedFiles& files, bool is_dotnet8)
      : process_(&process), files_(&files), is_dotnet8_(is_dotnet8) {}

  bool is_type(uint64_t address) const;
  // "System.Collections.Generic.List<Shop.Order>". `depth` is for its own calls.
  std::string name(uint64_t type, int depth = 0);
  // With those of its base classes, in order of offset. Empty if they have no names.
  std::vector<Field> instance_fields(uint64_t type);
  // The value for the LoaderAllocator that has loaded the type, or 0 if `by_allocator` lacks that.
  uint64_t context_of(uint64_t type, const std::unordered_map<uint64_t, uint64_t>& by_allocator);

  // Whether a FieldDesc's second word could be that of a static field which can hold memory.
  static bool may_be_static_field(uint64_t bits);
  // Nothing unless that is so of a FieldDesc at this address, and the field has its storage by now.
  std::optional<StaticField> static_field(uint64_t address);

 private:
  struct Module {
    std::vector<uint64_t> words;  // Its first.
    std::string assembly;
    std::shared_ptr<const MetadataTables> tables;  // Null if there is no image, as for an assembly that was emitted.
    bool has_looked_for_tables = false;
  };

  uint64_t word(uint64_t address) const { return process_->word_at(address); }
  uint64_t canonical(uint64_t type) const;
  uint32_t row(uint64_t type) const;
  uint64_t defining_module(uint64_t type) const;
  Module& module_at(uint64_t address);
  const Module& named_module(uint64_t type);
  void find_tables_in_memory(uint64_t address, Module& module) const;
  std::vector<uint64_t> arguments(uint64_t type) const;
  std::string field_name(uint64_t type, uint64_t bits);
  uint64_t static_base(uint64_t type, uint64_t field, bool is_reference);
  uint64_t static_base_in_dotnet8(uint64_t type, uint64_t field, bool is_reference);

  const ProcessInfo* process_;
  const LoadedFiles* files_;
  bool is_dotnet8_;
  std::unordered_map<uint64_t, Module> modules_;
  std::unordered_map<std::string, std::shared_ptr<const MetadataTables>> tables_of_files_;
};

}  // namespace tracelens::jit::dotnet
