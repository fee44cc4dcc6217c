#include "collector/symbols/native/debug_info.h"

#include <dwarf.h>

#include "collector/symbols/native/debug_files.h"
#include "collector/symbols/native/demangle.h"
#include "collector/symbols/native/dwarf_entries.h"

namespace tracelens::symbols {
namespace {

// The entry that stands inside the function's class or namespace.
Dwarf_Die declaration_of(Dwarf_Die die) {
  for (int step = 0; step < kLongestChain; ++step) {
    Dwarf_Attribute attribute;
    Dwarf_Attribute* link = dwarf_attr(&die, DW_AT_abstract_origin, &attribute);
    if (link == nullptr) link = dwarf_attr(&die, DW_AT_specification, &attribute);
    Dwarf_Die target;
    if (dwarf_formref_die(link, &target) == nullptr) break;
    die = target;
  }
  return die;
}

std::string source_path(Dwarf_Die& unit, const char* name) {
  if (name == nullptr) return {};
  std::string_view file = name;
  while (file.starts_with("./")) file.remove_prefix(2);
  if (file.starts_with('/')) return std::string(file);
  std::string_view folder = text_of(unit, DW_AT_comp_dir);
  return folder.starts_with('/') ? std::string(folder).append("/").append(file) : std::string(file);
}

void set_call_site(Symbol& caller, Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Files* files = nullptr;
  std::optional<Dwarf_Word> file = number_of(inlined, DW_AT_call_file);
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return;
  caller.file = source_path(unit, dwarf_filesrc(files, *file, nullptr, nullptr));
  caller.line = number_of(inlined, DW_AT_call_line).value_or(0);
}

}  // namespace

std::unique_ptr<DebugInfo> DebugInfo::load(const ElfFile& elf, const std::string& path) {
  auto info = std::make_unique<DebugInfo>();
  info->image_ = DebugImage::load(elf);
  if (!info->image_) return nullptr;
  if (std::optional<DebugFile> shared = shared_debug_file(elf, path)) info->shared_ = DebugImage::load(shared->elf);
  if (info->shared_) dwarf_setalt(info->image_->dwarf(), info->shared_->dwarf());
  info->first_code_ = elf.first_code_address();

  Dwarf_Aranges* ranges = nullptr;
  size_t count = 0;
  if (dwarf_getaranges(info->image_->dwarf(), &ranges, &count) != 0) count = 0;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Addr begin = 0;
    Dwarf_Word size = 0;
    Dwarf_Off unit = 0;
    dwarf_getarangeinfo(dwarf_onearange(ranges, i), &begin, &size, &unit);
    if (begin >= info->first_code_) info->listed_units_.add(begin, begin + size, unit);
  }
  info->listed_units_.seal();
  return info;
}

std::optional<Dwarf_Die> DebugInfo::unit_at(uint64_t address) {
  Dwarf_Die unit;
  const Dwarf_Off* offset = listed_units_.find(address);
  if (offset == nullptr) {
    // clang lists nothing in .debug_aranges, and one module can mix its objects with gcc's.
    if (!all_units_) {
      RangeMap<Dwarf_Off>& units = all_units_.emplace();
      for (Dwarf_CU* at = nullptr; dwarf_get_units(image_->dwarf(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
        for_each_code_range(unit, first_code_,
                            [&](uint64_t begin, uint64_t end) { units.add(begin, end, dwarf_dieoffset(&unit)); });
      }
      units.seal();
    }
    offset = all_units_->find(address);
  }
  if (offset == nullptr || dwarf_offdie(image_->dwarf(), *offset, &unit) == nullptr) return std::nullopt;
  return unit;
}

const UnitIndex& DebugInfo::index_of(Dwarf_Die die) {
  Dwarf_Die unit{};
  dwarf_diecu(&die, &unit, nullptr, nullptr);
  return indexes_.try_emplace(die.cu, unit, first_code_).first->second;
}

std::string DebugInfo::qualified_name(Dwarf_Die declaration, int depth) {
  int tag = dwarf_tag(&declaration);
  std::string name(text_of(declaration, DW_AT_name));
  if (name.empty() && tag == DW_TAG_subprogram) return name;
  if (name.empty()) name = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
  const Dwarf_Die* container = index_of(declaration).container_of(declaration);
  if (container == nullptr || depth == kLongestChain) return name;
  std::string outer = qualified_name(declaration_of(*container), depth + 1);
  return outer.empty() ? name : outer + "::" + name;
}

const std::string& DebugInfo::function_name(Dwarf_Die die) {
  Dwarf_Die declaration = declaration_of(die);
  auto [entry, fresh] = names_.try_emplace(declaration.addr);
  if (fresh) {
    std::string_view symbol = text_of(die, DW_AT_linkage_name);
    if (symbol.empty()) symbol = text_of(die, DW_AT_MIPS_linkage_name);
    // In C a linkage name is an internal alias, such as __GI___strdup.
    if (symbol.starts_with("_Z") || symbol.starts_with("_R")) {
      entry->second = demangle(symbol);
    } else {
      entry->second = qualified_name(declaration, 0);
    }
  }
  return entry->second;
}

std::vector<Dwarf_Die> DebugInfo::calls_at(uint64_t address) {
  std::optional<Dwarf_Die> unit = dwarf() != nullptr ? unit_at(address) : std::nullopt;
  return unit ? index_of(unit_with_functions(*unit)).calls_at(address) : std::vector<Dwarf_Die>();
}

std::vector<Symbol> DebugInfo::frames(uint64_t address) {
  if (dwarf() == nullptr) return {};
  std::optional<Dwarf_Die> unit = unit_at(address);
  if (!unit) return {};
  const UnitIndex& index = index_of(unit_with_functions(*unit));
  std::vector<Dwarf_Die> calls = index.calls_at(address);
  std::vector<Symbol> frames(std::max<size_t>(calls.size(), 1));
  for (size_t i = 0; i < calls.size(); ++i) {
    frames[i].function = function_name(calls[i]);
    if (i > 0) set_call_site(frames[i - 1], *unit, calls[i]);
  }
  if (!index.has_true_line_at(address)) return frames;
  int number = 0;
  if (Dwarf_Line* line = dwarf_getsrc_die(&*unit, address); dwarf_lineno(line, &number) == 0) {
    frames.back().file = source_path(*unit, dwarf_linesrc(line, nullptr, nullptr));
    frames.back().line = number;
  }
  return frames;
}

}  // namespace tracelens::symbols
