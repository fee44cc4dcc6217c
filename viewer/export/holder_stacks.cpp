#include "viewer/export/holder_stacks.h"

#include "base/error.h"
#include "viewer/query/holders.h"

namespace tracelens::viewer {
namespace {

profile::StringId add_text(Profile& profile, std::string text) {
  profile.strings.push_back(std::move(text));
  return profile::StringId{static_cast<uint32_t>(profile.strings.size() - 1)};
}

void add_paths(const HolderStep& parent, StackId parent_path, Profile& paths) {
  for (const HolderStep& step : parent.children) {
    const Profile& original = *step.profile;
    paths.frames.push_back(
        {.function = add_text(paths, holder_label(*step.row)), .origin = profile::Origin::application});
    paths.nodes.push_back({parent_path, FrameId{static_cast<uint32_t>(paths.frames.size() - 1)}});
    const StackId path{static_cast<uint32_t>(paths.nodes.size() - 1)};
    if (const Retained own = step.own(); own.count() > 0) {
      const std::string& function = original[original[step.row->frame].function];
      const profile::SiteKey key{add_text(paths, function.empty() ? "[unknown]" : function), path};
      paths.processes.back().heap_sites.push_back(
          {.key = key, .unfreed_blocks = own.count(), .unfreed_bytes = own.bytes});
    }
    add_paths(step, path, paths);
  }
}

}  // namespace

Profile holders_as_stacks(const Profile& profile, const Narrowing& narrowing, HolderTable table) {
  if (!narrowing.thread.empty()) throw UserError("--thread means nothing for holders. Leave it out.");
  Profile paths{profile.host, profile.start_unix_ms, profile.complete, profile.snapshot};
  const Selection selection(profile, {.pid = narrowing.pid, .program = narrowing.program});
  for (const uint32_t position : selection.processes()) {
    const Process& process = profile.processes[position];
    if (!knows_holders(process, table)) continue;
    paths.processes.push_back({.pid = process.pid,
                               .command = process.command,
                               .start_ns = process.start_ns,
                               .end_ns = process.end_ns,
                               .threads = {{process.pid}}});
    add_paths(holder_tree(profile, process, table), StackId::empty, paths);
  }
  if (!paths.processes.empty()) return paths;
  throw UserError(
      why_no_holders(selection.processes().empty() ? Process{} : profile.processes[selection.processes()[0]], table));
}

}  // namespace tracelens::viewer
