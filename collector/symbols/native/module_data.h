// The variables, vtables and stack frames of one module. Addresses are the file's own.
#pragma once

#include <span>

#include "collector/symbols/native/debug_files.h"
#include "collector/symbols/native/dwarf_types.h"
#include "collector/symbols/native/symbol_table.h"

namespace tracelens::symbols {

struct Variable {
  std::string name;
  uint64_t start = 0;
  uint64_t bytes = 0;
  DataType* type = nullptr;  // Null if unknown.
};

// A frame of a stopped thread, at the process's own addresses.
struct FramePlace {
  uint64_t top = 0;                     // DWARF's canonical frame address.
  std::span<const uint64_t> registers;  // In DWARF's numbering. 0 where unknown.
};

class ModuleData {
 public:
  ModuleData(ElfFile elf, std::string path, bool is_executable, DebugSearch search = {});
  ModuleData(const ModuleData&) = delete;
  ModuleData& operator=(const ModuleData&) = delete;

  const ElfFile& elf() const { return elf_; }

  std::optional<Variable> global_at(uint64_t address);
  // By its offset in the module's thread-local storage.
  std::optional<Variable> thread_local_at(uint64_t offset);
  // The class of an object that starts with this pointer: its name, and its type or null.
  std::optional<Variable> class_with_vtable(uint64_t address);
  DataType* class_named(const std::string& name);  // Null if unknown.
  // Empty if it has no name.
  std::string function_at(uint64_t address) const;
  // Those that have one place in the frame for all their life, at the process's own addresses.
  std::vector<Variable> locals_at(uint64_t address, const FramePlace& frame);

 private:
  struct DataSymbol {
    const char* name;
    uint64_t start;
    uint64_t bytes;
  };

  void add_symbols(const ElfFile& elf);
  void add_mini_debug_info();
  DwarfTypes* types();
  std::optional<Variable> variable_at(uint64_t address, bool is_thread_local);
  void add_locals(Dwarf_Die scope, uint64_t address, const FramePlace& frame, std::optional<uint64_t> base,
                  std::vector<Variable>& locals, int depth);

  ElfFile elf_;
  std::string path_;
  DebugFinder finder_;
  std::optional<DebugFile> debug_file_;
  bool may_read_types_;
  std::deque<std::string> names_;
  RangeMap<DataSymbol> globals_;
  RangeMap<DataSymbol> thread_locals_;
  SymbolTable functions_;
  std::unique_ptr<DebugInfo> info_;
  std::optional<DwarfTypes> types_;
};

}  // namespace tracelens::symbols
