#include "collector/symbols/native/module_data.h"

#include <utility>

#include "base/demangle.h"
#include "collector/symbols/native/dwarf_entries.h"
#include "collector/symbols/native/origin.h"
#include "collector/symbols/native/type_names.h"

namespace tracelens::symbols {
namespace {

std::optional<Dwarf_Op> only_step_of(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  const bool is_read = dwarf_getlocation(dwarf_attr(&entry, name, &attribute), &steps, &count) == 0;
  return is_read && count == 1 ? std::optional(steps[0]) : std::nullopt;
}

// For a step that names a register, as one of the 32 from `first` on.
std::optional<uint64_t> register_in(const Dwarf_Op& step, unsigned first, const FramePlace& frame) {
  const unsigned number = step.atom - first;
  const bool is_known = number < 32 && number < frame.registers.size() && frame.registers[number] != 0;
  return is_known ? std::optional(frame.registers[number]) : std::nullopt;
}

std::optional<uint64_t> frame_base_of(Dwarf_Die function, const FramePlace& frame) {
  const std::optional<Dwarf_Op> step = only_step_of(function, DW_AT_frame_base);
  if (!step) return std::nullopt;
  return step->atom == DW_OP_call_frame_cfa ? frame.top : register_in(*step, DW_OP_reg0, frame);
}

// A C compiler numbers a function's statics, as in "cache.0", and C++ tags some names with their ABI.
std::string variable_name(const char* symbol) {
  std::string name = demangle(symbol);
  const size_t last = name.find_last_not_of("0123456789");
  if (last != std::string::npos && last > 0 && name[last] == '.') name.resize(last);
  constexpr std::string_view kTag = "[abi:cxx11]";
  for (size_t at = 0; (at = name.find(kTag)) != std::string::npos;) name.erase(at, kTag.size());
  return name;
}

}  // namespace

// The runtime's DWARF is slow to read, and its members are nothing that a user can change.
ModuleData::ModuleData(ElfFile elf, std::string path, bool is_executable, DebugSearch search)
    : elf_(std::move(elf)),
      path_(std::move(path)),
      finder_(path_, std::move(search)),
      may_read_types_(module_origin(path_, is_executable) != profile::Origin::runtime) {
  if (!has_debug_section(elf_, ".debug_info")) debug_file_ = finder_.debug_file(&elf_, elf_.build_id());
  const ElfFile& fullest = debug_file_ && debug_file_->elf.section(".symtab") != nullptr ? debug_file_->elf : elf_;
  add_symbols(fullest);
  if (fullest.section(".symtab") == nullptr) add_mini_debug_info();
  functions_.seal();
  globals_.seal();
  thread_locals_.seal();
}

void ModuleData::add_mini_debug_info() {
  try {
    if (const std::optional<ElfFile> mini = mini_debug_info(elf_)) add_symbols(*mini);
  } catch (const UnreadableDebugInfo& error) {
    finder_.note_unreadable(path_, error.what());
  }
}

void ModuleData::add_symbols(const ElfFile& elf) {
  functions_.add(elf);
  const Elf64_Shdr* table = elf.section(".symtab");
  if (table == nullptr) table = elf.section(".dynsym");
  if (table == nullptr || table->sh_link >= elf.sections().size()) return;
  const std::string& names = names_.emplace_back(elf.content(&elf.sections()[table->sh_link]));
  for (const Elf64_Sym& symbol : records<Elf64_Sym>(elf.content(table))) {
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if ((type != STT_OBJECT && type != STT_TLS) || symbol.st_shndx == SHN_UNDEF) continue;
    const DataSymbol entry{string_at(names, symbol.st_name), symbol.st_value, symbol.st_size};
    (type == STT_TLS ? thread_locals_ : globals_).add(entry.start, entry.start + entry.bytes, entry);
  }
}

DwarfTypes* ModuleData::types() {
  if (std::exchange(may_read_types_, false)) {
    info_ = debug_file_ ? DebugInfo::load(debug_file_->elf, debug_file_->path, finder_)
                        : DebugInfo::load(elf_, path_, finder_);
    if (info_) types_.emplace(*info_);
  }
  return types_ && info_->dwarf() != nullptr ? &*types_ : nullptr;
}

std::optional<Variable> ModuleData::variable_at(uint64_t address, bool is_thread_local) {
  const DataSymbol* symbol = (is_thread_local ? thread_locals_ : globals_).find(address);
  if (symbol == nullptr) return std::nullopt;
  DwarfTypes* const known = types();
  return Variable{variable_name(symbol->name), symbol->start, symbol->bytes,
                  known != nullptr ? known->of_variable(symbol->start, is_thread_local) : nullptr};
}

std::optional<Variable> ModuleData::global_at(uint64_t address) { return variable_at(address, false); }
std::optional<Variable> ModuleData::thread_local_at(uint64_t offset) { return variable_at(offset, true); }

std::optional<Variable> ModuleData::class_with_vtable(uint64_t address) {
  constexpr std::string_view kPrefix = "vtable for ";
  const DataSymbol* symbol = globals_.find(address);
  if (symbol == nullptr || !std::string_view(symbol->name).starts_with("_ZTV")) return std::nullopt;
  const std::string text = demangle(symbol->name);
  if (!text.starts_with(kPrefix)) return std::nullopt;
  const std::string name = plain_type_name(text.substr(kPrefix.size()));
  return Variable{.name = name, .type = class_named(name)};
}

DataType* ModuleData::class_named(const std::string& name) {
  DwarfTypes* const known = types();
  return known != nullptr ? known->named(name) : nullptr;
}

std::string ModuleData::function_at(uint64_t address) const {
  const char* symbol = functions_.find(address);
  return symbol != nullptr ? demangle(symbol) : "";
}

std::vector<Variable> ModuleData::locals_at(uint64_t address, const FramePlace& frame) {
  std::vector<Variable> locals;
  if (types() == nullptr) return locals;
  const std::vector<Dwarf_Die> calls = info_->calls_at(address);
  if (!calls.empty()) add_locals(calls.front(), address, frame, frame_base_of(calls.front(), frame), locals, 0);
  return locals;
}

void ModuleData::add_locals(Dwarf_Die scope, uint64_t address, const FramePlace& frame, std::optional<uint64_t> base,
                            std::vector<Variable>& locals, int depth) {
  for_each_child(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    const bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
    if (is_scope && depth < kLongestChain && info_->covers(child, address))
      add_locals(child, address, frame, base, locals, depth + 1);
    if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) return;
    const std::optional<Dwarf_Op> step = only_step_of(child, DW_AT_location);
    if (!step) return;
    const std::optional<uint64_t> from = step->atom == DW_OP_fbreg ? base : register_in(*step, DW_OP_breg0, frame);
    DataType* const type = types_->of_entry(child);
    const std::string_view name = text_of(child, DW_AT_name);
    if (from && type != nullptr && !name.empty())
      locals.push_back({std::string(name), *from + step->number, type->bytes(), type});
  });
}

}  // namespace tracelens::symbols
