// Prints the address of each instruction in a module's .text, and the target of those that hold a distance.
#include <fmt/format.h>

#include "collector/patch/module_code.h"

int main(int count, char** words) {
  using namespace tracelens;
  const std::optional<symbols::ElfFile> file =
      symbols::ElfFile::open(symbols::InputFile::open(count > 1 ? words[1] : ""));
  if (!file) return 2;
  const patch::ModuleNames names(*file, words[1]);
  patch::ModuleCode code(*file, names);
  const Elf64_Shdr* text = file->section(".text");
  for (uint64_t function = text->sh_addr; function < text->sh_addr + text->sh_size;
       function = code.limit_of(function)) {
    try {
      for (const patch::Instruction& each : code.instructions(function)) {
        each.relative_at != 0 ? fmt::print("{:x} {:x}\n", each.address, each.target)
                              : fmt::print("{:x}\n", each.address);
      }
    } catch (const patch::Unsafe& unsafe) {
      fmt::print(stderr, "{}\n", unsafe.reason);
    }
  }
}
