#include "collector/symbols/native/frame_rules.h"

#include <dwarf.h>

#include <cstdlib>
#include <memory>

namespace tracelens::symbols {

FrameRules::FrameRules(const ElfFile& elf) {
  elf_version(EV_CURRENT);
  elf_ = elf_begin(elf.file().descriptor(), ELF_C_READ, nullptr);
  if (elf_ != nullptr) tables_ = dwarf_getcfi_elf(elf_);
}

FrameRules::~FrameRules() {
  dwarf_cfi_end(tables_);
  elf_end(elf_);
}

std::optional<FrameRule> FrameRules::at(uint64_t address, unsigned registers) const {
  Dwarf_Frame* found = nullptr;
  if (tables_ == nullptr || dwarf_cfi_addrframe(tables_, address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, &std::free);
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(found, &steps, &count) != 0 || count != 1 || steps[0].atom != DW_OP_bregx) return std::nullopt;
  FrameRule rule{static_cast<unsigned>(steps[0].number), static_cast<int64_t>(steps[0].number2),
                 static_cast<unsigned>(dwarf_frame_info(found, nullptr, nullptr, nullptr))};
  if (rule.top_register >= registers) return std::nullopt;
  for (unsigned number = 0; number < registers; ++number) {
    Dwarf_Op room[3];
    if (dwarf_frame_register(found, static_cast<int>(number), room, &steps, &count) != 0) continue;
    if (count == 0 || steps[0].atom != DW_OP_call_frame_cfa) continue;
    if (count == 1) rule.saved[number] = 0;
    if (count == 2 && steps[1].atom == DW_OP_plus_uconst) rule.saved[number] = static_cast<int64_t>(steps[1].number);
  }
  return rule;
}

}  // namespace tracelens::symbols
