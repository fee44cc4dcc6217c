// When the profile is written, and what goes into it besides the processes.
#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"
#include "collector/server/server.h"

namespace tracelens::server {
namespace {

constexpr uint64_t kFirstCheckpointNs = 2'000'000'000;
constexpr uint64_t kCheckpointGapNs = 3'000'000'000;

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

symbols::UnnamedProfile Server::draft() {
  symbols::UnnamedProfile draft;
  profile::Profile& profile = draft.profile;
  profile.host = platform::host_name();
  profile.start_unix_ms = start_unix_ms_;
  profile.sample_bytes = options_.settings.sample_bytes;
  profile.lost_events = lost_events_;

  std::map<uint32_t, uint32_t> position = processes_.describe(profile);
  for (LiveProcess& process : live_) {
    process.describe(profile.processes[position[process.entry()]]);
    profile.lost_events += process.lost_events();
    if (process.state().space.has_generated_code())
      draft.runtimes[position[process.entry()]] = {process.runtime(), false};
  }
  for (auto& [entry, runtime] : std::exchange(ended_runtimes_, {})) {
    if (position.contains(entry)) draft.runtimes[position[entry]] = {std::move(runtime), true};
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
    profile.notices.push_back(
        {profile::notice::kLostEvents, fmt::format("{} lost, as there was no room for another thread's ring",
                                                   format_count(profile.lost_events, "event was", "events were"))});
  }
  if (shared_.events && !shared_.events->failure().empty()) {
    profile.notices.push_back({profile::notice::kOutput, shared_.events->failure()});
  }

  profile.strings = shared_.strings.all();
  add_nodes(shared_.stacks.pinned_tree(), shared_.tree, profile);
  writer_.learn(shared_.locations.take_news());
  return draft;
}

size_t Server::count_running() const {
  const auto running = std::ranges::count_if(live_, [](const LiveProcess& process) { return !process.is_exiting(); });
  return running + processes_.pending_launches();
}

void Server::write(Occasion occasion) {
  if (shared_.events) shared_.events->flush();
  const size_t running = count_running();
  const bool has_changed = processes_.take_changed() || has_news_to_write_ || running != running_at_last_write_;
  has_news_to_write_ = false;
  running_at_last_write_ = running;
  if (!has_changed) return;
  ++writes_pending_;
  writer_.finish(draft(), [this, occasion](const profile::Profile& profile) {
    const uint64_t start_ns = protocol::monotonic_ns();
    try {
      // An exiting program does not wait for a checkpoint that is already out of date.
      output_.replace(profile, [&] { return occasion == Occasion::checkpoint && writes_pending_ > 1; });
      write_failure_.clear();
    } catch (const UserError& error) {
      write_failure_ = error.what();
    }
    summary_ = summarize_(profile);
    last_write_took_ns_ = protocol::monotonic_ns() - start_ns;
    --writes_pending_;
  });
}

void Server::write_checkpoint(uint64_t time_ns) {
  // However large the profile, writing it takes at most a third of a core.
  const uint64_t due_ns = last_checkpoint_ns_ == 0
                              ? kFirstCheckpointNs
                              : last_checkpoint_ns_ + std::max(kCheckpointGapNs, 3 * last_write_took_ns_);
  if (time_ns < due_ns || writes_pending_ > 0 || output_.is_stream()) return;
  last_checkpoint_ns_ = time_ns;
  write(Occasion::checkpoint);
  writer_.then([this] { output_.free_replaced(); });
}

}  // namespace tracelens::server
