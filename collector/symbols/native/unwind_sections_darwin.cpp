#include "collector/symbols/native/unwind_sections.h"

namespace tracelens::symbols {

// All code keeps a frame pointer there.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
UnwindSections read_unwind_sections(ModuleFile /*file*/, Descriptor /*opened*/, const ModulePlace& /*place*/) {
  return {};
}

}  // namespace tracelens::symbols
