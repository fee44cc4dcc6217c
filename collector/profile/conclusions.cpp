#include "collector/profile/conclusions.h"

#include "collector/profile/function_names.h"
#include "collector/profile/groups.h"
#include "collector/profile/lead.h"
#include "collector/profile/retention.h"

namespace tracelens::profile {

void write_conclusions(JsonWriter& json, const Profile& profile) {
  std::vector<FrameRole> roles;
  roles.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) roles.push_back(frame_role(profile, frame));
  const auto column = [&](std::string_view name, auto member) {
    json.key(name).array(roles, [&](const FrameRole& role) { json.value(static_cast<int>(role.*member)); });
  };
  json.key("roles").object([&] {
    column("claim", &FrameRole::claim);
    column("outermost_claim", &FrameRole::outermost_claim);
    column("plumbing", &FrameRole::is_plumbing);
    column("wrapper", &FrameRole::is_wrapper);
    column("marker", &FrameRole::is_marker);
    column("unnamed", &FrameRole::is_unnamed);
    column("hides_callees", &FrameRole::hides_callees);
    column("start_up", &FrameRole::is_start_up);
    const FrameGroups groups(profile);
    const auto write_frame = [&](FrameId frame) { json.value(index(frame)); };
    json.key("line_group").array(groups.line, write_frame);
    json.key("function_group").array(groups.function, write_frame);
  });
  write_renamings(json, "short_names", profile, short_name);
  json.key("diagnoses").array(profile.processes, [&](const Process& process) {
    json.value(diagnose_resident_memory(process).text);
  });
}

}  // namespace tracelens::profile
