#include "collector/symbols/native/unwind_sections.h"

#include "collector/symbols/native/debug_files.h"
#include "collector/symbols/native/process_root.h"
#include "collector/symbols/native/section_loader.h"

namespace tracelens::symbols {
namespace {

// A debug file has the headers of the module's sections, without their content.
void add_unwind_sections(const ElfFile& elf, UnwindSections& found) {
  for (const Elf64_Shdr& section : elf.sections()) {
    if (elf.name_of(section) != ".eh_frame" || (section.sh_flags & SHF_ALLOC) == 0) continue;
    found.eh_frame_address = section.sh_addr;
    found.eh_frame_bytes = section.sh_size;
  }
  // Go's table does not tell where its code switches stacks, and would lead to frames that are not there.
  if (elf.section(".note.go.buildid") != nullptr || elf.section(".go.buildinfo") != nullptr) return;
  try {
    found.debug_frame = SectionLoader().load(elf, ".debug_frame").bytes;
  } catch (const UnreadableDebugInfo&) {
    found.debug_frame.clear();  // The stacks are then marked as cut.
  }
}

}  // namespace

UnwindSections read_unwind_sections(ModuleFile file, Descriptor opened, const ModulePlace& place) {
  find_loaded_file(file, opened, place);
  const std::optional<ElfFile> module = open_loaded_file(file, opened);
  UnwindSections found;
  if (!module) return found;
  add_unwind_sections(*module, found);
  if (!found.debug_frame.empty() || has_debug_section(*module, ".debug_info")) return found;
  DebugFinder finder(file.path, {.root = ProcessRoot::of(place.process_folder)});
  if (const auto debug = finder.debug_file(&*module, module->build_id())) add_unwind_sections(debug->elf, found);
  return found;
}

}  // namespace tracelens::symbols
