#include "collector/symbols/native/symbol_table.h"

#include <tuple>

namespace tracelens::symbols {
namespace {

constexpr Elf64_Versym kHiddenVersion = 0x8000;

}  // namespace

void SymbolTable::add(const ElfFile& elf) {
  const Elf64_Shdr* table = elf.section(".symtab");
  std::vector<Elf64_Versym> versions;
  if (table == nullptr) {
    table = elf.section(".dynsym");
    versions = records<Elf64_Versym>(elf.content(elf.section(".gnu.version")));
  }
  if (table == nullptr || table->sh_link >= elf.sections().size()) return;
  const std::string& names = names_.emplace_back(elf.content(&elf.sections()[table->sh_link]));
  std::vector<Elf64_Sym> symbols = records<Elf64_Sym>(elf.content(table));
  versions.resize(symbols.size());
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Elf64_Sym& symbol = symbols[i];
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    const char* name = string_at(names, symbol.st_name);
    // An indirect function's symbol covers its resolver, which is not the function that it names.
    if ((type != STT_FUNC && type != STT_NOTYPE) || symbol.st_shndx == SHN_UNDEF || *name == '\0') continue;
    functions_.add(
        symbol.st_value, symbol.st_value + symbol.st_size,
        {name, symbol.st_value, ELF64_ST_BIND(symbol.st_info) == STB_LOCAL, (versions[i] & kHiddenVersion) != 0});
  }
}

const char* SymbolTable::find(uint64_t address) const {
  auto rank = [&](const Function& function) {
    std::string_view full = function.name;
    std::string_view name = full.substr(0, full.find('@'));
    bool obsolete = function.obsolete || (name != full && full.find("@@") == std::string_view::npos);
    return std::tuple(address - function.start, function.local, obsolete, name.starts_with("__GI_"),
                      name.find_first_not_of('_'), name.size(), name);
  };
  const Function* best = nullptr;
  functions_.covering(address, [&](const Function& function) {
    if (best == nullptr || rank(function) < rank(*best)) best = &function;
  });
  return best != nullptr ? best->name : nullptr;
}

}  // namespace tracelens::symbols
