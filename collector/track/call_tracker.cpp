#include "collector/track/call_tracker.h"

#include <algorithm>

#include "interpose/protocol/error_names.h"

namespace tracelens::track {

std::string failure_name(protocol::Word error) {
  const char* name = protocol::error_name(error);
  return name != nullptr ? name : std::to_string(error);
}

void CallTracker::add(const CallEvent& call) {
  std::string_view texts = call.texts;
  const protocol::CallEffects effects = protocol::take_effects(call.key.function(), texts);
  if (!call.texts.empty()) descriptors_.add(call.key, call.record, effects, texts);
  if (effects.is_paused != 0) return;

  const auto [position, is_new] = position_of_key_.try_emplace(call.key.bits(), sites_.size());
  Site& site = is_new ? sites_.emplace_back(Site{call.key}) : sites_[position->second];
  // In a profile, a site with no time at all is one whose outcomes are unknown.
  const uint64_t duration_ns = std::max<uint64_t>(call.duration_ns, call.end_is_seen() ? 1 : 0);
  ++site.figures.count;
  site.figures.total_ns += duration_ns;
  site.figures.longest_ns = std::max(site.figures.longest_ns, duration_ns);
  site.figures.bytes += effects.bytes;
  if (call.record.error != 0) ++site.errors[call.record.error];
}

void CallTracker::describe(profile::Process& process, profile::StringTable& strings) const {
  for (const Site& site : sites_) {
    profile::CallSite& described = process.call_sites.emplace_back(site.figures);
    described.key = site.key.describe();
    for (const auto& [error, count] : site.errors) described.errors[failure_name(error)] += count;
  }
  descriptors_.describe(process, strings);
}

}  // namespace tracelens::track
