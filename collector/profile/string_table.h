#pragma once

#include <tsl/robin_map.h>

#include <string>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::profile {

class StringTable {
 public:
  StringTable() { intern(""); }

  StringId intern(const std::string& text) {
    const auto [entry, is_new] = ids_.try_emplace(text, StringId{static_cast<uint32_t>(all_.size())});
    if (is_new) all_.push_back(text);
    return entry->second;
  }

  const std::vector<std::string>& all() const { return all_; }
  const std::string& operator[](StringId id) const { return all_[index(id)]; }

 private:
  std::vector<std::string> all_;
  tsl::robin_map<std::string, StringId> ids_;
};

}  // namespace tracelens::profile
