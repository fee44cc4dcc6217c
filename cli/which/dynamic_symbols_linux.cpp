#include "cli/which/dynamic_symbols.h"

#include <map>

namespace tracelens::which {
namespace {

using symbols::ElfFile;
using symbols::records;
using symbols::string_at;

constexpr Elf64_Versym kHidden = 0x8000;

template <class Record>
Record record_at(const std::string& table, uint64_t offset) {
  Record record{};
  if (offset + sizeof record <= table.size()) table.copy(reinterpret_cast<char*>(&record), sizeof record, offset);
  return record;
}

// Each record of these lists holds the distance to the next.
template <class Record, class Visit>
void follow(const std::string& table, uint64_t offset, Elf64_Word Record::*next, Visit visit) {
  for (Elf64_Word step = 1; step != 0 && offset < table.size(); offset += step) {
    auto record = record_at<Record>(table, offset);
    visit(record, offset);
    step = record.*next;
  }
}

std::map<unsigned, std::string> version_names(const ElfFile& elf, const std::string& strings) {
  std::map<unsigned, std::string> names;
  std::string defined = elf.content(elf.section(".gnu.version_d"));
  follow(defined, 0, &Elf64_Verdef::vd_next, [&](const Elf64_Verdef& version, uint64_t offset) {
    if ((version.vd_flags & VER_FLG_BASE) != 0) return;
    names[version.vd_ndx] = string_at(strings, record_at<Elf64_Verdaux>(defined, offset + version.vd_aux).vda_name);
  });
  std::string needed = elf.content(elf.section(".gnu.version_r"));
  follow(needed, 0, &Elf64_Verneed::vn_next, [&](const Elf64_Verneed& library, uint64_t offset) {
    follow(needed, offset + library.vn_aux, &Elf64_Vernaux::vna_next, [&](const Elf64_Vernaux& version, uint64_t) {
      names[version.vna_other & ~kHidden] = string_at(strings, version.vna_name);
    });
  });
  return names;
}

}  // namespace

std::vector<DynamicSymbol> dynamic_symbols(const ElfFile& elf, const std::string& name) {
  std::string strings = elf.content(elf.section(".dynstr"));
  auto table = records<Elf64_Sym>(elf.content(elf.section(".dynsym")));
  auto versions = records<Elf64_Versym>(elf.content(elf.section(".gnu.version")));
  versions.resize(table.size());
  std::map<unsigned, std::string> names = version_names(elf, strings);

  std::vector<DynamicSymbol> found;
  for (size_t i = 0; i < table.size(); ++i) {
    const Elf64_Sym& symbol = table[i];
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || string_at(strings, symbol.st_name) != name) continue;
    found.push_back({.version = names[versions[i] & ~kHidden],
                     .defined = symbol.st_shndx != SHN_UNDEF,
                     .old = (versions[i] & kHidden) != 0,
                     .indirect = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC});
  }
  return found;
}

}  // namespace tracelens::which
