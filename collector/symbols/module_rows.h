// What a profile says of its modules.
#pragma once

#include "collector/symbols/native/module_symbols.h"

namespace tracelens::symbols {

profile::Module describe_module(const ModuleFile& file);
void describe_names(const ModuleSymbols::Status& status, profile::Module& module);

// Gives the profile one notice for each module's trouble, in place of those that it had.
void note_troubles(profile::Profile& profile);

}  // namespace tracelens::symbols
