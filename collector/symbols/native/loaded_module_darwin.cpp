#include "collector/symbols/native/loaded_module.h"

namespace tracelens::symbols {

// Every image has a UUID, so a wrong file gives no names.
void find_loaded_file(ModuleFile& /*file*/, Descriptor& /*opened*/, const ModulePlace& /*place*/) {}

void search_in_root(ModuleFile& /*file*/, const Descriptor& /*opened*/, const ModulePlace& /*place*/) {}

}  // namespace tracelens::symbols
