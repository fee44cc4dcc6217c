// What the web page needs to know and must not work out for itself, so that each rule exists once. It is derived anew
// whenever a profile is written, and the reader skips it, which also serves profiles that have none.
#pragma once

#include "base/json_writer.h"
#include "collector/profile/profile.h"

namespace tracelens::profile {

// Writes the members of the object "conclusions". It takes time in proportion to the frames, not to the stacks.
void write_conclusions(JsonWriter& json, const Profile& profile);

// Writes a member that gives other texts for some of the profile's strings: those for which `rename` returns another.
template <class Rename>
void write_renamings(JsonWriter& json, std::string_view member, const Profile& profile, Rename rename) {
  std::vector<size_t> changed;
  json.key(member).object([&] {
    json.key("text").array(profile.strings, [&](const std::string& text) {
      const std::string other = rename(text);
      if (other == text) return;
      changed.push_back(static_cast<size_t>(&text - profile.strings.data()));
      json.value(other);
    });
    json.key("string").array(changed);
  });
}

}  // namespace tracelens::profile
