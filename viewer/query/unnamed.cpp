#include "viewer/query/unnamed.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/shell_word.h"
#include "base/text.h"
#include "collector/profile/function_names.h"
#include "collector/profile/name_sources.h"

namespace tracelens::viewer {

std::vector<const profile::Module*> modules_to_name(const profile::Profile& profile) {
  std::vector<uint64_t> uses(profile.frames.size());
  for (const profile::Node& node : profile.nodes) ++uses[index(node.frame)];
  std::vector<uint64_t> unnamed(profile.modules.size());
  uint64_t all_own = 0;
  uint64_t all_unnamed = 0;
  for (size_t number = 1; number < uses.size(); ++number) {
    // Reports pass over the runtime's frames, so their names are seldom missed.
    const profile::Frame& frame = profile.frames[number];
    if (frame.origin == profile::Origin::runtime) continue;
    all_own += uses[number];
    if (!frame.module_index || !profile::is_unnamed(profile[frame.function])) continue;
    if (profile::name_source(profile.modules[*frame.module_index].names) == profile::NameSource::dwarf) continue;
    unnamed[*frame.module_index] += uses[number];
    all_unnamed += uses[number];
  }
  std::vector<const profile::Module*> modules;
  if (all_unnamed < all_own / 4) return modules;
  for (size_t number = 0; number < unnamed.size(); ++number) {
    if (unnamed[number] > 0) modules.push_back(&profile.modules[number]);
  }
  const auto share = [&](const profile::Module* module) { return unnamed[module - profile.modules.data()]; };
  std::ranges::stable_sort(modules, std::greater(), share);
  return modules;
}

std::string advise_on_names(const profile::Profile& profile, const std::string& path) {
  constexpr size_t kMostListed = 4;
  const std::vector<const profile::Module*> modules = modules_to_name(profile);
  if (modules.empty()) return "";
  std::string text = "\nMany frames have no name, as these debug files are missing:\n";
  for (const profile::Module* module : std::span(modules).first(std::min(modules.size(), kMostListed))) {
    const std::string id = module->build_id.empty() ? "no build id" : "build id " + module->build_id;
    text += fmt::format("  {}  ({})\n", printable(module->path), printable(id));
  }
  if (modules.size() > kMostListed) text += fmt::format("  and {} more\n", modules.size() - kMostListed);
  if (std::ranges::all_of(modules, [](const profile::Module* module) { return module->build_id.empty(); })) {
    return text + "Trace a build that is not stripped, or link with -Wl,--build-id to add the names afterwards.\n";
  }
  return text + fmt::format(
                    "To add the names, from a folder or with --debuginfod:\n"
                    "  tracelens symbolize {} --debug-dir FOLDER -o named.json\n",
                    printable(shell_word(path)));
}

}  // namespace tracelens::viewer
