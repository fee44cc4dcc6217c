#include "cli/which/which.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/error.h"
#include "cli/which/dynamic_symbols.h"
#include "cli/which/load_order.h"
#include "cli/which/program.h"

namespace tracelens::which {
namespace {

using symbols::ElfFile;

ElfFile open_elf(const std::string& path) {
  std::optional<ElfFile> elf = ElfFile::open(symbols::InputFile::open(path));
  if (!elf) {
    throw UserError(
        fmt::format("{} is not a 64-bit ELF file with section headers. Name a native program; for .NET, "
                    "that is dotnet.",
                    path));
  }
  return std::move(*elf);
}

bool needs_libraries(const ElfFile& elf) {
  for (const auto& entry : symbols::records<Elf64_Dyn>(elf.content(elf.section(".dynamic")))) {
    if (entry.d_tag == DT_NEEDED) return true;
  }
  return false;
}

// The loader's rule: a definition without a version serves every request, one with a version only its own.
void add_definition(Answer& answer, const ElfFile& elf, const std::string& path, Source source) {
  for (const DynamicSymbol& symbol : dynamic_symbols(elf, answer.function)) {
    bool any_will_do = answer.version_wanted.empty() || symbol.version.empty();
    if (symbol.defined && (any_will_do ? !symbol.old : symbol.version == answer.version_wanted)) {
      answer.definitions.push_back({path, symbol.version, source, symbol.indirect});
      return;
    }
  }
}

}  // namespace

Answer look_up(const std::string& function, const std::string& command) {
  Program program = find_program(command);
  Answer answer{.function = function, .program = program.path, .is_script = program.is_script};
  ElfFile executable = open_elf(program.path);
  std::string loader = symbols::string_at(executable.content(executable.section(".interp")), 0);
  if (loader.empty() && needs_libraries(executable)) {
    throw UserError(fmt::format("{} is a library. Name a program that loads it.", program.path));
  }
  answer.is_static = loader.empty();
  if (answer.is_static) return answer;

  struct stat status {};
  answer.is_privileged = stat(program.path.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0;
  for (const DynamicSymbol& symbol : dynamic_symbols(executable, function)) {
    if (!symbol.defined) answer.version_wanted = symbol.version;
  }
  add_definition(answer, executable, program.path, Source::program);
  for (const Library& library : load_order(loader, program.path)) {
    add_definition(answer, open_elf(library.path), library.path,
                   library.preloaded ? Source::preload : Source::dependency);
  }
  return answer;
}

}  // namespace tracelens::which
