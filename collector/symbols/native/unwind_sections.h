#pragma once

#include "collector/symbols/native/loaded_module.h"

namespace tracelens::symbols {

// The unwind tables of a module that its process cannot find by itself. Any part may be empty.
struct UnwindSections {
  uint64_t eh_frame_address = 0;
  uint64_t eh_frame_bytes = 0;
  std::string debug_frame;  // From the module or its debug file, and no longer compressed.
};

// `opened` is as for find_loaded_file().
UnwindSections read_unwind_sections(ModuleFile file, Descriptor opened, const ModulePlace& place);

}  // namespace tracelens::symbols
