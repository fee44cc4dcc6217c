#include "collector/inspect/holders/origins.h"

#include <fmt/format.h>

#include "collector/profile/function_names.h"
#include "collector/symbols/native/origin.h"

namespace tracelens::inspect {
namespace {

using profile::FrameId;

bool only_allocates(const profile::Profile& profile, FrameId frame) {
  const std::string_view function = profile[profile[frame].function];
  const std::string_view name = function.substr(0, function.find_first_of("(<"));
  const auto words = {"alloc", "Alloc", "strdup"};
  return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string_view::npos; });
}

}  // namespace

// Leads past any function that is named for allocating, as it would make many containers' blocks alike.
void AllocatingFrames::add_callee(FrameId frame, Search& search) {
  std::optional<profile::FrameRole>& role = roles_[index(frame)];
  if (!role) role = profile::frame_role(profile_, profile_[frame]);
  if (!search.leads.add(*role)) return;
  if (!search.has_own_lead || !only_allocates(profile_, frame)) search.frame = frame;
  search.has_own_lead = !role->is_plumbing;
}

FrameId AllocatingFrames::operator[](profile::StackId stack) {
  std::vector<profile::StackId> unknown;
  for (; stack != profile::StackId::empty && searches_[index(stack)].frame == FrameId::none;
       stack = profile_[stack].parent) {
    unknown.push_back(stack);
  }
  std::vector<FrameId> inlined;
  Search search = searches_[index(stack)];
  for (; !unknown.empty(); unknown.pop_back()) {
    for (FrameId id = profile_[unknown.back()].frame; id != FrameId::none; id = profile_[id].inlined_into)
      inlined.push_back(id);
    for (; !inlined.empty(); inlined.pop_back()) add_callee(inlined.back(), search);
    searches_[index(unknown.back())] = search;
  }
  return search.frame;
}

std::string name_of_line(const profile::Profile& profile, FrameId frame) {
  if (frame == FrameId::none) return "an unrecorded site";
  const profile::Frame& lead = profile[frame];
  std::string function = profile::short_name(profile[lead.function]);
  if (lead.line == 0) return function;
  return fmt::format("{} {}:{}", function, symbols::base_name(profile[lead.file]), lead.line);
}

Origins::Origins(const HeapGraph& graph, const profile::Profile& profile, std::vector<DynamicType> types)
    : graph_(graph), profile_(profile), types_(std::move(types)) {
  const profile::HeapSites& sites = profile.processes.front().heap_sites;
  std::map<std::tuple<profile::StringId, profile::StringId, uint32_t>, FrameId> by_line;
  AllocatingFrames allocating(profile);
  frames_.resize(sites.size());
  for (size_t site = 0; site < sites.size(); ++site) {
    if (sites.unfreed_blocks[site] == 0) continue;
    const FrameId id = allocating[sites.stack[site]];
    frames_[site] = by_line.try_emplace({profile[id].function, profile[id].file, profile[id].line}, id).first->second;
  }
}

profile::StackId Origins::stack_of(uint32_t block) const {
  const uint32_t site = graph_.sites[block];
  return site < frames_.size() ? profile_.processes.front().heap_sites.stack[site] : profile::StackId::empty;
}

}  // namespace tracelens::inspect
