#include "viewer/report/json_parts.h"

#include "viewer/query/caveats.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

Json frame_json(const Profile& profile, const Frame& frame) {
  Json object = place_json(profile, frame);
  if (frame.inlined_into != profile::FrameId::none) object["inlined"] = true;
  if (frame.managed) object["managed"] = true;
  if (frame.inferred) object["inferred"] = true;
  return object;
}

}  // namespace

std::string json_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

void write_members(JsonWriter& json, const Json& object) {
  for (const auto& member : object.items()) json.key(member.key()).literal(json_text(member.value()));
}

Json place_json(const Profile& profile, const Frame& frame) {
  return {{"function", profile[frame.function]},
          {"module", base_name(profile[frame.module])},
          {"file", profile[frame.file]},
          {"line", frame.line}};
}

Json heap_json(const Heap& heap, LeakDetail leaks, std::string_view count_name) {
  Json object;
  for (const HeapField& field : kHeapFields) {
    if (field.needs > leaks) continue;
    object[std::string(field.member == &Heap::count ? count_name : field.name)] = heap.*field.member;
  }
  return object;
}

Json notices_json(const std::vector<profile::Notice>& notices) {
  Json list = Json::array();
  for (const profile::Notice& notice : notices) list.push_back({{"code", notice.code}, {"text", notice.text}});
  return list;
}

Json provenance_json(const Profile& profile) {
  std::vector<std::string> warnings(profile.notices.size());
  std::ranges::transform(profile.notices, warnings.begin(), &profile::Notice::text);
  std::vector<profile::Notice> notices = hidden_heap_notices(profile);
  notices.insert(notices.begin(), profile.notices.begin(), profile.notices.end());
  // These fields stay, as 0 or empty, since scripts count on them.
  std::vector<std::string> undetermined;
  if (!saw_every_block(profile)) undetermined = {"temporary", "unmatched_frees", "bad_frees"};
  Json modules = Json::array();
  for (const profile::Module& module : profile.modules) {
    modules.push_back({{"path", module.path}, {"build_id", module.build_id}, {"names", module.names}});
  }
  return {{"complete", profile.complete},
          {"lost_events", profile.lost_events},
          {"warnings", warnings},
          {"notices", notices_json(notices)},
          {"snapshot", profile.snapshot},
          {"estimated", profile.sample_bytes > 0},
          {"sample_bytes", profile.sample_bytes},
          {"undetermined", undetermined},
          {"modules", modules},
          {"host", profile.host},
          {"start_unix_ms", profile.start_unix_ms},
          {"end_unix_ms", end_unix_ms(profile)}};
}

void StackWriter::write(JsonWriter& json, StackId stack) {
  json.key("stack").array(frames_of(profile_, stack), [&](profile::FrameId id) {
    std::string& text = frames_[id];
    if (text.empty()) text = json_text(frame_json(profile_, profile_[id]));
    json.literal(text);
  });
}

}  // namespace tracelens::viewer
