#include "collector/inspect/module_file.h"

#include "collector/symbols/native/loaded_module.h"

namespace tracelens::inspect {

std::optional<symbols::ElfFile> open_module_file(const platform::ProcessView& view, const track::MemorySource& module) {
  symbols::ModuleFile loaded{.path = module.path};
  Descriptor file = view.open_module(loaded.path, module.is_executable, module.start);
  const std::string path = loaded.path;
  symbols::find_loaded_file(loaded, file, {view.folder.get(), view.memory.get(), module.start});
  // The process's own view of the files is gone once it has ended, and may be closed to us before.
  return symbols::ElfFile::open(file ? symbols::InputFile::adopt(dup(file.get())) : symbols::InputFile::open(path));
}

void for_each_defined_function(const symbols::ElfFile& file,
                               const std::function<void(const char* name, const Elf64_Sym& symbol)>& visit) {
  const Elf64_Shdr* table = file.section(".symtab");
  if (table == nullptr) table = file.section(".dynsym");
  if (table == nullptr || table->sh_link >= file.sections().size()) return;
  const std::string names = file.content(&file.sections()[table->sh_link]);
  for (const Elf64_Sym& symbol : symbols::records<Elf64_Sym>(file.content(table))) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF) {
      visit(symbols::string_at(names, symbol.st_name), symbol);
    }
  }
}

}  // namespace tracelens::inspect
