#include "collector/inspect/holders/origins.h"

#include <fmt/format.h>

#include "collector/profile/function_names.h"
#include "collector/profile/lead.h"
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

// Past any function that is named for allocating, as it would make many containers' blocks alike.
FrameId allocating_frame(const profile::Profile& profile, profile::StackId stack) {
  std::vector<FrameId> frames;
  for (; stack != profile::StackId::empty; stack = profile[stack].parent) {
    for (FrameId frame = profile[stack].frame; frame != FrameId::none; frame = profile[frame].inlined_into)
      frames.push_back(frame);
  }
  if (frames.empty()) return FrameId::none;
  size_t lead = profile::lead_frame(profile, frames);
  while (lead + 1 < frames.size() && only_allocates(profile, frames[lead])) {
    const size_t next = lead + 1 + profile::lead_frame(profile, std::span(frames).subspan(lead + 1));
    if (profile::is_plumbing(profile, profile[frames[next]])) break;
    lead = next;
  }
  return frames[lead];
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
  frames_.resize(sites.size());
  for (size_t site = 0; site < sites.size(); ++site) {
    if (sites.unfreed_blocks[site] == 0) continue;
    const FrameId id = allocating_frame(profile, sites.stack[site]);
    frames_[site] = by_line.try_emplace({profile[id].function, profile[id].file, profile[id].line}, id).first->second;
  }
}

profile::StackId Origins::stack_of(uint32_t block) const {
  const uint32_t site = graph_.sites[block];
  return site < frames_.size() ? profile_.processes.front().heap_sites.stack[site] : profile::StackId::empty;
}

}  // namespace tracelens::inspect
