#include "collector/symbols/module_rows.h"

#include <fmt/format.h>

#include "collector/symbols/native/bytes.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::symbols {

profile::Module describe_module(const ModuleFile& file) {
  return {.path = file.path,
          .build_id = to_hex(file.build_id),
          .origin = module_origin(file.path, file.is_executable),
          .started_as = file.started_as};
}

void describe_names(const ModuleSymbols::Status& status, profile::Module& module) {
  module.names = profile::code_of(status.source);
  module.trouble = status.trouble;
}

void note_troubles(profile::Profile& profile) {
  std::erase_if(profile.notices, [](const auto& notice) { return notice.code == profile::notice::kDebugInfo; });
  for (const profile::Module& module : profile.modules) {
    if (module.trouble.empty()) continue;
    profile.notices.push_back({profile::notice::kDebugInfo,
                               fmt::format("{} lacks names or lines: {}", base_name(module.path), module.trouble)});
  }
}

}  // namespace tracelens::symbols
