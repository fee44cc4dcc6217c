#include "viewer/query/leads.h"

#include <algorithm>

#include "viewer/query/names.h"
#include "viewer/query/pattern.h"

namespace tracelens::viewer {

Leads::Leads(const Profile& profile, const std::vector<std::string>& wrappers)
    : profile_(profile), is_wrapper_(profile.strings.size()), roles_(profile.frames.size()) {
  for (const std::string& wrapper : wrappers) {
    const Pattern pattern(wrapper, "--wrapper");
    std::vector<bool> is_tried(profile.strings.size());
    for (const Frame& frame : profile.frames) {
      if (is_tried[index(frame.function)]) continue;
      is_tried[index(frame.function)] = true;
      // The name that reports show: the type of a parameter must not make its function a wrapper.
      if (pattern.is_in(short_name(profile[frame.function]))) is_wrapper_[index(frame.function)] = true;
    }
  }
}

const profile::FrameRole& Leads::role(FrameId frame) const {
  std::optional<profile::FrameRole>& role = roles_[index(frame)];
  if (!role) role = frame_role(profile_, profile_[frame], is_wrapper_[index(profile_[frame].function)]);
  return *role;
}

void Leads::work_out(StackId stack) const {
  leads_.resize(profile_.nodes.size());
  searches_.resize(profile_.nodes.size());
  for (; stack != StackId::empty && leads_[index(stack)] == FrameId::none; stack = profile_[stack].parent) {
    unknown_.push_back(stack);
  }
  FrameId lead = leads_[index(stack)];
  profile::LeadSearch search = searches_[index(stack)];
  for (; !unknown_.empty(); unknown_.pop_back()) {
    const StackId node = unknown_.back();
    for (FrameId id = profile_[node].frame; id != FrameId::none; id = profile_[id].inlined_into) inlined_.push_back(id);
    for (; !inlined_.empty(); inlined_.pop_back()) {
      if (search.add(role(inlined_.back()))) lead = inlined_.back();
    }
    leads_[index(node)] = lead;
    searches_[index(node)] = search;
  }
}

size_t Leads::position(StackId stack, std::span<const FrameId> frames) const {
  return static_cast<size_t>(std::ranges::find(frames, (*this)[stack]) - frames.begin());
}

}  // namespace tracelens::viewer
