#include "collector/symbols/native/debug_info.h"

#include <dwarf.h>

#include <array>

#include "base/demangle.h"
#include "collector/symbols/native/dwarf_entries.h"

namespace tracelens::symbols {
namespace {

constexpr std::array kNeededSections = {".debug_info", ".debug_types",  ".debug_abbrev",   ".debug_aranges",
                                        ".debug_line", ".debug_str",    ".debug_line_str", ".debug_str_offsets",
                                        ".debug_addr", ".debug_ranges", ".debug_rnglists"};

// The entry that stands inside the function's class or namespace.
Dwarf_Die declaration_of(Dwarf_Die die) {
  for (int step = 0; step < kLongestChain; ++step) {
    const std::optional<Dwarf_Die> origin = origin_of(die);
    if (!origin) break;
    die = *origin;
  }
  return die;
}

}  // namespace

std::unique_ptr<DebugInfo> DebugInfo::load(const ElfFile& elf, const std::string& path, DebugFinder& finder) {
  if (!has_debug_section(elf, ".debug_info")) return nullptr;
  const auto sections_of = [](const ElfFile& file) {
    return [&file](SectionLoader& loader, std::string_view name) { return loader.load(file, name); };
  };
  std::unique_ptr<DebugInfo> info(new DebugInfo(path, finder, elf.first_code_address()));
  if (!info->read_units(sections_of(elf))) return nullptr;
  const std::optional<DebugFile> shared = finder.shared_file(elf, path);
  if (shared && info->read(info->shared_, shared->path, sections_of(shared->elf))) {
    dwarf_setalt(info->image_->dwarf(), info->shared_->dwarf());
  }
  return info;
}

std::unique_ptr<DebugInfo> DebugInfo::load(const InputFile& file, const MachOImage& image, const std::string& path,
                                           DebugFinder& finder) {
  if (image.source() != profile::NameSource::dwarf) return nullptr;
  std::unique_ptr<DebugInfo> info(new DebugInfo(path, finder, image.code.start));
  const bool is_read = info->read_units([&](SectionLoader& loader, std::string_view name) {
    const MachOImage::Span section = image.debug_section(name);
    return loader.load(file, section.start, section.bytes);
  });
  return is_read ? std::move(info) : nullptr;
}

bool DebugInfo::read(std::optional<DebugImage>& image, const std::string& path, const LoadSection& load_section) {
  try {
    Sections sections;
    for (const char* name : kNeededSections) sections[name] = load_section(loader_, name);
    image.emplace(std::move(sections));
    return true;
  } catch (const UnreadableDebugInfo& error) {
    finder_.note_unreadable(path, error.what());
    return false;
  }
}

bool DebugInfo::read_units(const LoadSection& load_section) {
  if (!read(image_, path_, load_section)) return false;
  Dwarf_CU* first = nullptr;
  Dwarf_Die entry{};
  if (dwarf_get_units(image_->dwarf(), nullptr, &first, nullptr, nullptr, &entry, nullptr) != 0 ||
      entry.addr == nullptr || dwarf_tag(&entry) == DW_TAG_invalid) {
    note_damage();
    return false;
  }
  split_.emplace(*image_, path_, finder_, loader_);

  Dwarf_Aranges* ranges = nullptr;
  size_t count = 0;
  if (dwarf_getaranges(image_->dwarf(), &ranges, &count) != 0) count = 0;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Addr begin = 0;
    Dwarf_Word size = 0;
    Dwarf_Off unit = 0;
    dwarf_getarangeinfo(dwarf_onearange(ranges, i), &begin, &size, &unit);
    if (begin >= first_code_) listed_units_.add(begin, begin + size, unit);
  }
  listed_units_.seal();
  return true;
}

bool DebugInfo::has_split_units() const {
  Dwarf_Die unit;
  for (Dwarf_CU* at = nullptr; dwarf_get_units(image_->dwarf(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (header_of(at).type == DW_UT_skeleton || header_of(at).type == DW_UT_split_compile) return true;
  }
  return false;
}

void DebugInfo::note_damage() { finder_.note_unreadable(path_, "its DWARF is damaged, or of an unknown version"); }

std::optional<Dwarf_Die> DebugInfo::unit_at(uint64_t address) {
  Dwarf_Die unit;
  const Dwarf_Off* offset = listed_units_.find(address);
  if (offset == nullptr) {
    // clang lists nothing in .debug_aranges, and one module can mix its objects with gcc's.
    if (!all_units_) {
      RangeMap<Dwarf_Off>& units = all_units_.emplace();
      Dwarf_CU* at = nullptr;
      int result = 0;
      while ((result = dwarf_get_units(image_->dwarf(), at, &at, nullptr, nullptr, &unit, nullptr)) == 0) {
        if (unit.addr == nullptr) continue;  // Of a kind that libdw does not know.
        for_each_code_range(unit, nullptr, first_code_,
                            [&](uint64_t begin, uint64_t end) { units.add(begin, end, dwarf_dieoffset(&unit)); });
      }
      if (result < 0) note_damage();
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
  return indexes_.try_emplace(die.cu, unit, split_->ranges_of(die), first_code_).first->second;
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

bool DebugInfo::covers(Dwarf_Die scope, uint64_t address) const {
  bool is_covered = false;
  for_each_code_range(scope, split_->ranges_of(scope), first_code_,
                      [&](uint64_t begin, uint64_t end) { is_covered |= begin <= address && address < end; });
  return is_covered;
}

std::vector<Symbol> DebugInfo::frames(uint64_t address) {
  if (dwarf() == nullptr) {
    finder_.note_unreadable(path_, "it was overwritten while it was in use");
    return {};
  }
  std::optional<Dwarf_Die> unit = unit_at(address);
  if (!unit) return {};
  const UnitIndex& index = index_of(unit_with_functions(*unit));
  std::vector<Dwarf_Die> calls = index.calls_at(address);
  const LineTable& lines = line_tables_.try_emplace(unit->cu, *unit).first->second;
  if (lines.is_damaged()) note_damage();
  std::vector<Symbol> frames(std::max<size_t>(calls.size(), 1));
  for (size_t i = 0; i < calls.size(); ++i) {
    frames[i].function = function_name(calls[i]);
    if (i > 0) lines.locate_call(calls[i], frames[i - 1]);
  }
  if (index.has_true_line_at(address)) lines.locate(address, frames.back());
  return frames;
}

}  // namespace tracelens::symbols
