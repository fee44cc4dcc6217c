// Names the holders of a snapshot afterwards. The profile has none of the heap's contents, so a member is known only
// where it lies in a global variable.
#pragma once

#include <map>

#include "collector/inspect/holders/origins.h"
#include "collector/symbolize/root_names.h"

namespace tracelens::symbolize {

// Make it before the profile's frames are renamed, and apply it after.
class HolderRenaming {
 public:
  explicit HolderRenaming(profile::Profile& profile);

  // `roots` is by index of module.
  void apply(const std::map<uint32_t, RootNamer>& roots);

 private:
  void rename_sites(profile::Process& process, const std::map<profile::StackId, std::string>& old_names,
                    inspect::AllocatingFrames& frames) const;

  profile::Profile& profile_;
  // For each process, what the blocks of each stack that has any were called.
  std::vector<std::map<profile::StackId, std::string>> old_names_;
};

}  // namespace tracelens::symbolize
