// The functions of a module's file, and their instructions. Addresses are the file's own.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "collector/patch/instruction.h"
#include "collector/symbols/native/elf_file.h"

namespace tracelens::patch {

// Why an allocator is left alone, as a clause.
struct Unsafe {
  std::string reason;
};

using Addresses = std::set<uint64_t>;

inline bool is_for_known_cpu(const symbols::ElfFile& file) {
  return file.header().e_machine == EM_X86_64 || file.header().e_machine == EM_AARCH64;
}

// The defined symbols of a module or of its debug file.
class ModuleNames {
 public:
  ModuleNames(const symbols::ElfFile& module, const std::string& path);
  // Only what it exports.
  explicit ModuleNames(const symbols::ElfFile& module) : is_complete_(false) {
    read(module, module.section(".dynsym"));
  }

  // False if only what it exports is known.
  bool is_complete() const { return is_complete_; }
  const std::vector<Elf64_Sym>& symbols() const { return symbols_; }
  std::string_view name_of(const Elf64_Sym& symbol) const { return symbols::string_at(text_, symbol.st_name); }
  // Empty for a name of C++. Those are most of a large program's, and long, and the program is waiting.
  std::string_view c_name_of(const Elf64_Sym& symbol) const {
    const char* name = symbols::string_at(text_, symbol.st_name);
    return name[0] == '_' && name[1] == 'Z' ? "" : name;
  }

 private:
  void read(const symbols::ElfFile& file, const Elf64_Shdr* table);

  std::string text_;
  std::vector<Elf64_Sym> symbols_;
  bool is_complete_ = true;
};

class ModuleCode {
 public:
  // Both outlive this.
  ModuleCode(const symbols::ElfFile& file, const ModuleNames& names);

  const symbols::ElfFile& file() const { return file_; }
  bool is_arm() const { return file_.header().e_machine == EM_AARCH64; }
  // Fewer where a section ends.
  std::string bytes(uint64_t address, uint64_t count) const;

  // A function is known by its start. 0 outside all of them.
  uint64_t function_at(uint64_t address) const;
  // Where the next one starts.
  uint64_t limit_of(uint64_t function) const;
  // "" if it has none.
  std::string_view name_of(uint64_t function) const;
  std::string describe(uint64_t function) const;
  // Throws Unsafe if they cannot be decoded.
  const std::vector<Instruction>& instructions(uint64_t function);
  // Nothing instead, and they are not kept.
  std::optional<std::vector<Instruction>> decode(uint64_t function) const;
  // Its constant, if that can be an address in this module. Otherwise 0.
  uint64_t address_in(const Instruction& instruction) const { return is_at_fixed_address() ? instruction.constant : 0; }

  // The stubs and the slots through which the module calls this function of another.
  Addresses ways_to_import(std::string_view name) const;
  // Whether it calls, or jumps to, a function that the loader binds.
  bool is_import(const Instruction& instruction) const;
  // The other functions of the module that this one calls or jumps into.
  Addresses callees(uint64_t function);
  // `functions`, and all that they reach without entering one of `barriers`.
  Addresses reach(Addresses functions, const Addresses& barriers = {});

  // Visits at least each instruction in the module whose target is one of `targets`, but for short jumps on x86-64.
  void for_each_reference(const Addresses& targets,
                          const std::function<void(uint64_t function, const Instruction&)>& visit);
  // Visits those of `targets` that the module's data holds, or that the loader puts there.
  void for_each_stored_address(const Addresses& targets, const std::function<void(uint64_t address)>& visit) const;

 private:
  struct Function {
    uint64_t start = 0;
    uint64_t size = 0;  // 0 if unknown.
    const Elf64_Sym* symbol = nullptr;
  };

  bool is_at_fixed_address() const { return file_.header().e_type == ET_EXEC; }
  void add_unwind_index();
  // Those that name a symbol.
  void for_each_relocation(
      const std::function<void(const Elf64_Rela&, const Elf64_Sym&, std::string_view name)>& visit) const;
  const Function* find(uint64_t address) const;
  const Elf64_Shdr* section_at(uint64_t address) const;
  Addresses suspects(const Addresses& targets) const;

  const symbols::ElfFile& file_;
  const ModuleNames& names_;
  std::vector<Function> functions_;
  std::vector<const Elf64_Shdr*> import_tables_;
  std::unordered_map<uint64_t, std::vector<Instruction>> decoded_;
};

}  // namespace tracelens::patch
