// What goes into a profile besides the processes.
#include <fmt/format.h>

#include "base/units.h"
#include "collector/server/recording.h"

namespace tracelens::server {
namespace {

void warn_of_untraced(profile::Profile& profile) {
  constexpr size_t kMostNamed = 10;
  std::map<std::pair<std::string, std::string>, size_t> seen;
  for (profile::Process& process : profile.processes) {
    // A program's own malloc may be only a wrapper.
    if (process.totals.allocations > 0) process.untraced.clear();
    if (process.untraced.empty()) continue;
    const std::string program = process.command.empty() ? "a program" : process.command.front();
    if (seen[{program, process.untraced}]++ == 0 && seen.size() <= kMostNamed) {
      profile.notices.push_back(
          {profile::notice::kUntraced, fmt::format("{} was not traced: {}", program, process.untraced)});
    }
  }
  if (seen.size() > kMostNamed)
    profile.notices.push_back(
        {profile::notice::kUntraced, fmt::format("{} more programs were not traced", seen.size() - kMostNamed)});
}

// The two trees share their root.
void add_nodes(const track::StackTree& pinned, const track::StackTree& heap, profile::Profile& profile) {
  const auto add = [&](const track::StackTree& tree) {
    const auto shifted = [offset = static_cast<uint32_t>(profile.nodes.size()) - 1](profile::StackId id) {
      return id == profile::StackId::empty ? id : profile::StackId{profile::index(id) + offset};
    };
    for (const track::StackTree::Node& node : std::span(tree.nodes().begin() + 1, tree.nodes().end())) {
      profile.nodes.push_back({shifted(node.parent), profile::FrameId{profile::index(node.location)}});
    }
    return shifted;
  };
  profile.nodes.reserve(pinned.nodes().size() + heap.nodes().size());
  track::prefer_huge_pages(profile.nodes.data(), profile.nodes.capacity() * sizeof(profile::Node));
  add(pinned);
  const auto shifted = add(heap);
  for (profile::Process& process : profile.processes) {
    for (profile::StackId& stack : process.heap_sites.stack) stack = shifted(stack);
  }
}

}  // namespace

symbols::UnnamedProfile Recording::describe() {
  symbols::UnnamedProfile unnamed;
  profile::Profile& profile = unnamed.profile;
  profile.host = platform::host_name();
  profile.start_unix_ms = start_unix_ms_;
  profile.sample_bytes = shared_.settings.sample_bytes;
  profile.lost_events = lost_events_;

  std::map<uint32_t, uint32_t> position = tree_.describe(profile);
  for (const auto& process : live_) {
    process->describe(profile.processes[position[process->entry()]]);
    profile.lost_events += process->lost_events();
    if (process->state().space.has_generated_code())
      unnamed.runtimes[position[process->entry()]] = {process->runtime(), false};
  }
  for (auto& [entry, runtime] : std::exchange(ended_runtimes_, {})) {
    if (position.contains(entry)) unnamed.runtimes[position[entry]] = {std::move(runtime), true};
  }

  warn_of_untraced(profile);
  if (const size_t running = count_running(); running > 0) {
    profile.complete = false;
    profile.notices.push_back(
        {profile::notice::kCheckpoint, fmt::format("this is a checkpoint: {} still running when it was written",
                                                   format_count(running, "process was", "processes were"))});
  }
  if (profile.lost_events > 0) {
    profile.complete = false;
    profile.notices.push_back({profile::notice::kLostEvents,
                               fmt::format("{} lost, as a thread could get no ring: out of memory, or in a sandbox",
                                           format_count(profile.lost_events, "event was", "events were"))});
  }
  if (shared_.events && !shared_.events->failure().empty()) {
    profile.notices.push_back({profile::notice::kOutput, shared_.events->failure()});
  }

  profile.strings = shared_.strings.all();
  add_nodes(shared_.stacks.pinned_tree(), shared_.tree, profile);
  return unnamed;
}

}  // namespace tracelens::server
