// What the JSON outputs have in common. Small objects are built with nlohmann/json. Lists of sites are streamed, since
// with their stacks spelled out they can be many times the size of the profile.
#pragma once

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/json_writer.h"
#include "viewer/query/sites.h"
#include "viewer/query/stacks.h"

namespace tracelens::viewer {

using Json = nlohmann::ordered_json;

// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value);
// Adds an object's members to the object that is being streamed.
void write_members(JsonWriter& json, const Json& object);

// The members "function", "module", "file" and "line".
Json place_json(const Profile& profile, const Frame& frame);
// A member for each figure that is known.
Json heap_json(const Heap& heap, LeakDetail leaks, std::string_view count_name = "count");
Json notices_json(const std::vector<profile::Notice>& notices);
// The members that say how far a profile can be trusted.
Json provenance_json(const Profile& profile);

// Writes the member "stack", innermost frame first.
class StackWriter {
 public:
  explicit StackWriter(const Profile& profile) : profile_(profile) {}

  void write(JsonWriter& json, StackId stack);

 private:
  const Profile& profile_;
  std::unordered_map<profile::FrameId, std::string> frames_;  // Each is converted once.
};

}  // namespace tracelens::viewer
