#include "collector/profile/groups.h"

#include <algorithm>

namespace tracelens::profile {

FrameGroups::FrameGroups(const Profile& profile) : line(profile.frames.size()), function(profile.frames.size()) {
  struct Key {
    uint64_t function_and_module;
    StringId file;  // It tells static functions of one name apart.
    uint32_t line;
    FrameId frame;
  };
  std::vector<Key> keys;
  keys.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) {
    keys.push_back({uint64_t{index(frame.function)} << 32 | index(frame.module), frame.file, frame.line,
                    FrameId{static_cast<uint32_t>(keys.size())}});
  }
  std::ranges::sort(keys, {},
                    [](const Key& key) { return std::tie(key.function_and_module, key.file, key.line, key.frame); });
  const Key* of_function = keys.data();
  const Key* of_line = keys.data();
  for (const Key& key : keys) {
    if (key.function_and_module != of_function->function_and_module || key.file != of_function->file)
      of_function = &key;
    if (of_function == &key || key.line != of_line->line) of_line = &key;
    line[index(key.frame)] = of_line->frame;
    function[index(key.frame)] = of_function->frame;
  }
}

}  // namespace tracelens::profile
