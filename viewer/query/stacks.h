// Walks over the tree of stacks.
#pragma once

#include <functional>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

using profile::Frame;
using profile::Process;
using profile::Profile;
using profile::StackId;

// Innermost first, with inlined frames.
std::vector<profile::FrameId> frames_of(const Profile& profile, StackId stack);

// The innermost frame that is not inlined.
const Frame& physical_frame(const Profile& profile, StackId stack);

// For each node, whether any frame of its stack passes the test.
std::vector<bool> stacks_with(const Profile& profile, const std::function<bool(const Frame&)>& test);

uint64_t hash_text(std::string_view text);
uint64_t hash_pair(uint64_t first, uint64_t second);

// A 61-bit hash of how each stack reads, whichever nodes and inlining it is made of. It takes one pass with no lookups,
// and holds between profiles. Among a million stacks, the odds that two differ and share a hash are 1 in 4 million.
class Fingerprints {
 public:
  Fingerprints(const Profile& profile, const std::function<uint64_t(const Frame&)>& hash_frame);

  // Frames are alike if all that a report shows of them is,
  static Fingerprints by_line(const Profile& profile);
  // or if their functions are.
  static Fingerprints by_function(const Profile& profile);

  uint64_t operator[](StackId stack) const { return prints_[index(stack)]; }

 private:
  std::vector<uint64_t> prints_;
};

}  // namespace tracelens::viewer
