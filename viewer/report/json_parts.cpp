#include "viewer/report/json_parts.h"

#include "viewer/query/caveats.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {

void write_stack(JsonWriter& json, const Profile& profile, StackId stack) {
  json.key("stack").array(frames_of(profile, stack), [&](profile::FrameId id) {
    const Frame& frame = profile[id];
    json.object([&] {
      json.field("function", profile[frame.function]);
      json.field("module", base_name(profile[frame.module]));
      json.field("file", profile[frame.file]);
      json.field("line", frame.line);
      if (frame.inlined_into != profile::FrameId::none) json.field("inlined", true);
      if (frame.managed) json.field("managed", true);
      if (frame.inferred) json.field("inferred", true);
    });
  });
}

void write_heap(JsonWriter& json, const Heap& heap, bool knows_leaks, std::string_view count_name,
                bool knows_temporary) {
  for (const HeapField& field : kHeapFields) {
    if ((field.needs_scan && !knows_leaks) || (field.member == &Heap::temporary && !knows_temporary)) continue;
    json.field(field.member == &Heap::count ? count_name : field.name, heap.*field.member);
  }
}

void write_provenance(JsonWriter& json, const Profile& profile) {
  json.field("complete", profile.complete);
  json.field("lost_events", profile.lost_events);
  json.key("warnings").array(profile.notices, [&](const profile::Notice& notice) { json.value(notice.text); });
  json.key("notices").array(profile.notices, [&](const profile::Notice& notice) {
    json.object([&] {
      json.field("code", notice.code);
      json.field("text", notice.text);
    });
  });
  json.field("snapshot", profile.snapshot);
  json.field("estimated", profile.sample_bytes > 0);
  json.field("sample_bytes", profile.sample_bytes);
  // These fields stay, as 0 or empty, since scripts count on them.
  std::vector<std::string> undetermined;
  if (!saw_every_block(profile)) undetermined = {"temporary", "unmatched_frees", "bad_frees"};
  json.key("undetermined").array(undetermined);
  json.field("host", profile.host);
  json.field("start_unix_ms", profile.start_unix_ms);
}

}  // namespace tracelens::viewer
