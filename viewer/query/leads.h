// The frame that leads each stack: the code that the user would go and change.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/profile/lead.h"
#include "viewer/query/stacks.h"

namespace tracelens::viewer {

using profile::FrameId;

// Works each answer out when it is first asked for, so a few stacks cost little and all of them one pass.
class Leads {
 public:
  // `wrappers` are patterns for the functions to lead past, besides the well-known. Throws UserError for a bad one.
  explicit Leads(const Profile& profile, const std::vector<std::string>& wrappers = {});

  const profile::FrameRole& role(FrameId frame) const;
  // None for the empty stack.
  FrameId operator[](StackId stack) const {
    if (index(stack) >= leads_.size() || leads_[index(stack)] == FrameId::none) work_out(stack);
    return leads_[index(stack)];
  }
  // Its place among the frames of the stack, innermost first.
  size_t position(StackId stack, std::span<const FrameId> frames) const;

 private:
  void work_out(StackId stack) const;

  const Profile& profile_;
  std::vector<bool> is_wrapper_;  // By string.
  mutable std::vector<std::optional<profile::FrameRole>> roles_;
  mutable std::vector<FrameId> leads_;                 // By node,
  mutable std::vector<profile::LeadSearch> searches_;  // as are these.
  mutable std::vector<StackId> unknown_;
  mutable std::vector<FrameId> inlined_;
};

}  // namespace tracelens::viewer
