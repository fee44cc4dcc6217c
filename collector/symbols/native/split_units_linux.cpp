#include "collector/symbols/native/split_units.h"

#include <fmt/format.h>

#include "collector/symbols/native/bytes.h"
#include "collector/symbols/native/dwarf_entries.h"

namespace tracelens::symbols {
namespace {

// The section .debug_cu_index of a package, as section 7.3.5 of DWARF 5 lays it out. GNU's version 2 differs only in
// what its columns stand for.
class PackageIndex {
 public:
  explicit PackageIndex(std::string_view bytes) : bytes_(bytes) {}

  std::unordered_map<uint64_t, uint32_t> rows() const {
    if (sizes() + table_bytes() > bytes_.size() || columns_ > kMostColumns) {
      throw UnreadableDebugInfo("its index is damaged");
    }
    std::unordered_map<uint64_t, uint32_t> found;
    for (uint64_t slot = 0; slot < slots_; ++slot) {
      const uint32_t row = word(kHeaderSize + 8 * slots_ + 4 * slot);
      if (row != 0) found[field<uint64_t>(bytes_, kHeaderSize + 8 * slot)] = row - 1;
    }
    return found;
  }

  // Narrows the package's sections to one unit's parts. The strings are shared by all.
  Sections parts_of(uint32_t row, Sections sections) const {
    for (uint64_t column = 0; column < columns_; ++column) {
      const auto section = sections.find(section_name(word(kinds() + 4 * column)));
      const uint64_t cell = 4 * (row * columns_ + column);
      if (section == sections.end()) continue;
      section->second = section->second.slice(word(offsets() + cell), word(sizes() + cell));
    }
    return sections;
  }

 private:
  static constexpr uint64_t kHeaderSize = 16;
  static constexpr uint64_t kMostColumns = 64;

  uint32_t word(uint64_t offset) const { return field<uint32_t>(bytes_, offset); }
  uint64_t table_bytes() const { return 4 * columns_ * word(8); }
  uint64_t kinds() const { return kHeaderSize + 12 * slots_; }
  uint64_t offsets() const { return kinds() + 4 * columns_; }
  uint64_t sizes() const { return offsets() + table_bytes(); }

  std::string_view section_name(uint32_t kind) const {
    if (kind == 1) return ".debug_info";
    if (kind == 3) return ".debug_abbrev";
    if (kind == 6) return ".debug_str_offsets";
    return kind == 8 && word(0) == 5 ? ".debug_rnglists" : "";
  }

  std::string_view bytes_;
  uint64_t columns_ = word(4);
  uint64_t slots_ = word(12);
};

uint64_t base_offset(Dwarf_Die skeleton, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_attr(&skeleton, name, &attribute) != nullptr ? offset_in(attribute) : 0;
}

}  // namespace

Sections SplitUnits::load_sections(const ElfFile& elf) {
  Sections sections;
  for (const char* name :
       {".debug_info", ".debug_types", ".debug_abbrev", ".debug_str", ".debug_str_offsets", ".debug_rnglists"}) {
    sections[name] = loader_.load(elf, std::string(name) + ".dwo");
  }
  return sections;
}

void SplitUnits::open_packages() {
  std::vector<Package>& packages = packages_.emplace();
  for (const DebugFile& file : finder_.packages(path_)) {
    try {
      const SectionData index = loader_.load(file.elf, ".debug_cu_index");
      Package package{load_sections(file.elf), index, PackageIndex(index.bytes).rows()};
      // Each of these has abbreviations of its own, which one unit's part does not include.
      package.sections.erase(".debug_types");
      packages.push_back(std::move(package));
    } catch (const UnreadableDebugInfo& error) {
      finder_.note_unreadable(file.path, error.what());
    }
  }
}

// Null unless the sections have the skeleton's unit.
const SplitUnits::Unit* SplitUnits::adopt(Sections sections, Dwarf_Die skeleton) {
  const UnitHeader header = header_of(skeleton.cu);
  const bool is_gnu = header.version < 5;
  SplitRanges ranges;
  dwarf_lowpc(&skeleton, &ranges.base_address);
  ranges.addresses =
      skeletons_.section(".debug_addr").slice(base_offset(skeleton, is_gnu ? DW_AT_GNU_addr_base : DW_AT_addr_base));
  ranges.lists = sections[".debug_rnglists"];
  ranges.lists_base = header.offset_bytes == 8 ? 20 : 12;  // The size of the section's header.
  if (ranges.lists.bytes.empty()) {
    ranges.lists = skeletons_.section(is_gnu ? ".debug_ranges" : ".debug_rnglists");
    ranges.lists_base = base_offset(skeleton, is_gnu ? DW_AT_GNU_ranges_base : DW_AT_rnglists_base);
  }
  sections[".debug_addr"] = ranges.addresses;

  DebugImage image(std::move(sections));
  Dwarf* const dwarf = image.dwarf();
  Dwarf_Die entry;
  for (Dwarf_CU* at = nullptr; dwarf_get_units(dwarf, at, &at, nullptr, nullptr, &entry, nullptr) == 0;) {
    if (header_of(at).id != header.id || dwarf_tag(&entry) != DW_TAG_compile_unit) continue;
    return &units_.emplace(dwarf, Unit{std::move(image), entry, std::move(ranges)}).first->second;
  }
  return nullptr;
}

const SplitUnits::Unit* SplitUnits::find(Dwarf_Die skeleton, const std::string& name) {
  if (!packages_) open_packages();
  for (const Package& package : *packages_) {
    const auto row = package.rows.find(header_of(skeleton.cu).id);
    if (row == package.rows.end()) continue;
    const PackageIndex index(package.index.bytes);
    if (const Unit* unit = adopt(index.parts_of(row->second, package.sections), skeleton)) return unit;
  }
  const std::vector<DebugFile> files = finder_.unit_files(path_, std::string(text_of(skeleton, DW_AT_comp_dir)), name);
  for (const DebugFile& file : files) {
    if (const Unit* unit = adopt(load_sections(file.elf), skeleton)) return unit;
  }
  finder_.note_trouble(files.empty() ? fmt::format("{}, which holds a part of its debug information, is missing", name)
                                     : fmt::format("{} is refused, as it is of another build", files.front().path));
  return nullptr;
}

Dwarf_Die SplitUnits::unit_with_functions(Dwarf_Die unit) {
  const auto [known, is_new] = by_skeleton_.try_emplace(unit.cu, nullptr);
  if (is_new) {
    std::string name(text_of(unit, DW_AT_dwo_name));
    if (name.empty()) name = text_of(unit, DW_AT_GNU_dwo_name);
    try {
      if (!name.empty()) known->second = find(unit, name);
    } catch (const UnreadableDebugInfo& error) {
      finder_.note_unreadable(name, error.what());
    }
  }
  return known->second != nullptr ? known->second->entry : unit;
}

const SplitRanges* SplitUnits::ranges_of(Dwarf_Die entry) const {
  const auto unit = units_.find(dwarf_cu_getdwarf(entry.cu));
  return unit != units_.end() ? &unit->second.ranges : nullptr;
}

}  // namespace tracelens::symbols
