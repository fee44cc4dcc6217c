#include "collector/server/triggers.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"
#include "collector/server/snapshot_cost.h"
#include "interpose/protocol/clock.h"

namespace tracelens::server {
namespace {

uint64_t share_of(uint64_t bytes, double share) { return static_cast<uint64_t>(static_cast<double>(bytes) * share); }

// A snapshot is charged to the collector's own container, which after `attach` need not be the program's.
std::optional<uint64_t> room_of_collector() {
  const std::optional<platform::Container> container = platform::Container::of_collector();
  return container ? std::optional(container->room()) : std::nullopt;
}

// Leaves the running processes, each with its parent if that is one of them.
void drop_ended_processes(profile::Profile& profile) {
  std::vector<std::optional<uint32_t>> positions;
  std::vector<profile::Process> running;
  for (profile::Process& process : profile.processes) {
    std::optional<uint32_t>& position = positions.emplace_back();
    if (process.ending != profile::Ending::running) continue;
    if (process.parent) process.parent = positions[*process.parent];
    position = running.size();
    running.push_back(std::move(process));
  }
  profile.processes = std::move(running);
}

}  // namespace

Triggers::Triggers(const Options& options, Recording& recording, Requests& requests, output::ProfileOutput& output)
    : options_(options.triggers),
      max_memory_(options.max_memory),
      recording_(recording),
      requests_(requests),
      writer_(output.writer()) {
  if (options_.every_ns == 0 && options_.at_share == 0) return;
  if (output.is_stream()) {
    throw UserError(
        fmt::format("snapshots go beside the profile, and {} is not a file. Give -o a file.", output.path()));
  }
  outbox_ = std::make_shared<Outbox>(output::SnapshotFiles(output.path(), options_.most_kept));
}

void Triggers::tend(uint64_t time_ns) {
  if (!outbox_) return;
  pass_on_notices();
  if (options_.at_share != 0 && time_ns >= next_look_ns_ && !outbox_->is_finding_holders) watch_memory(time_ns);
  if (options_.every_ns == 0 || outbox_->unwritten > 0) return;
  // Like checkpoints, they take at most a third of a core, however short the period.
  const uint64_t gap_ns = std::max(options_.every_ns, 3 * outbox_->last_write_took_ns);
  const uint64_t waited_ns = time_ns - last_periodic_ns_;
  if (waited_ns < gap_ns) return;
  last_periodic_ns_ = time_ns - waited_ns % gap_ns;
  take_periodic();
}

void Triggers::finish() {
  if (!outbox_) return;
  if (outbox_->unwritten > 0) writer_.wait();
  pass_on_notices();
}

void Triggers::pass_on_notices() {
  const std::lock_guard lock(outbox_->mutex);
  for (const profile::Notice& notice : std::exchange(outbox_->notices, {})) {
    recording_.tree().warn(notice.code.c_str(), notice.text);
  }
}

// All running processes in one file, with no look into any, so that it never holds the program up.
void Triggers::take_periodic() {
  if (std::ranges::none_of(recording_.live(), &LiveProcess::is_running)) return;
  if (room_of_collector().value_or(UINT64_MAX) < SnapshotCost::of(recording_, 0).figures) {
    if (std::exchange(has_told_of_skipping_, true)) return;
    return outbox_->tell(profile::notice::kSnapshot,
                         "--snapshot-every left out some snapshots, as the container had no room to make them");
  }
  uint64_t lost_events = 0;
  for (const auto& process : recording_.live()) lost_events += process->lost_events();
  const bool is_whole = lost_events == 0 && std::ranges::none_of(recording_.live(), &LiveProcess::has_stopped_early);
  for (const auto& process : recording_.live()) {
    if (process->is_running()) process->state().annotations.add_snapshot(recording_.elapsed_ns());
  }
  symbols::UnnamedProfile unnamed = recording_.describe();
  writer_.learn(recording_.shared().locations.take_news());
  ++outbox_->unwritten;
  writer_.finish(std::move(unnamed), [outbox = outbox_, lost_events, is_whole](profile::Profile& profile) {
    drop_ended_processes(profile);
    std::erase_if(profile.notices, [](const auto& notice) { return notice.code == profile::notice::kCheckpoint; });
    profile.snapshot = true;
    profile.lost_events = lost_events;
    profile.complete = is_whole;
    outbox->write(profile, Kind::periodic, "");
  });
}

void Triggers::forget_ended(uint64_t time_ns) {
  constexpr uint64_t kReleaseNs = 500'000'000;
  std::erase_if(watched_, [&](const auto& entry) {
    const ProcessPointer process = entry.second.process.lock();
    if (process && !process->is_exiting() && !process->is_closed()) return false;
    // Its memory still counts for a moment, which the next largest process is not to blame for.
    if (entry.second.has_fired) next_container_firing_ns_ = time_ns + kReleaseNs;
    return true;
  });
}

void Triggers::watch_memory(uint64_t time_ns) {
  constexpr uint64_t kMillisecond = 1'000'000;
  // Each process costs a read of /proc.
  next_look_ns_ = time_ns + std::max<uint64_t>(5, recording_.live().size()) * kMillisecond;
  forget_ended(time_ns);
  std::map<std::string, Watched*> largest_in_container;
  for (const ProcessPointer& process : recording_.live()) {
    if (process->is_exiting() || process->has_stopped_early()) continue;
    Watched& watched = watched_.try_emplace(process->entry(), Watched{process}).first->second;
    // A limit can be changed, and a process moved.
    if (time_ns >= watched.next_container_look_ns) {
      watched.container = platform::Container::of(process->view());
      watched.next_container_look_ns = time_ns + 2000 * kMillisecond;
    }
    watched.rss_bytes = process->view().status().rss_bytes;
    if (watched.container) {
      Watched*& largest = largest_in_container[watched.container->folder];
      if (largest == nullptr || watched.rss_bytes > largest->rss_bytes) largest = &watched;
    }
    const uint64_t limit = watched.container ? watched.container->limit : platform::machine_memory();
    const uint64_t threshold = options_.at_bytes != 0 ? options_.at_bytes : share_of(limit, options_.at_share);
    if (watched.rss_bytes > threshold && !std::exchange(watched.has_fired, true)) {
      return take_with_holders(process, "its resident memory passed " + format_size(threshold));
    }
  }
  if (time_ns < next_container_firing_ns_) return;
  for (const auto& [folder, largest] : largest_in_container) watch_container(*largest);
}

// The OOM killer counts all that is in the container, the collector included, and then picks the largest process.
void Triggers::watch_container(Watched& largest) {
  if (largest.has_fired || outbox_->is_finding_holders) return;
  const ProcessPointer process = largest.process.lock();
  const platform::Container& container = *largest.container;
  const uint64_t room_at_threshold = container.limit - share_of(container.limit, options_.at_share);
  // Counting takes long, so it is done only when the table has changed its size by some percent.
  const track::BlockTable& table = process->state().heap.blocks();
  const auto [smaller, larger] = std::minmax({uint64_t{table.memory()}, largest.table_bytes_when_counted});
  if (larger - smaller > larger / 32) {
    largest.blocks = table.count();
    largest.table_bytes_when_counted = table.memory();
  }
  const SnapshotCost cost = SnapshotCost::of(recording_, largest.blocks);
  const bool can_be_early = !largest.has_fired_early && recording_.shared().settings.sample_bytes == 0;
  const uint64_t room_for_holders = can_be_early ? cost.beside_scan + cost.ample_scan : 0;
  if (container.least_room() >= std::max(room_at_threshold, room_for_holders)) return;

  const uint64_t room = container.room();
  const std::string use =
      fmt::format("its container used {} of {}", format_size(container.limit - room), format_size(container.limit));
  if (room < room_at_threshold) {
    largest.has_fired = true;
    take_with_holders(process, use);
  } else if (room < room_for_holders) {
    // The holders of many small blocks take more than will be left at the threshold. Now is the last chance.
    largest.has_fired_early = true;
    const std::optional<platform::Container> own = platform::Container::of_collector();
    if (!own || own->folder != container.folder) return;
    take_with_holders(process, use + ", and would later have no room to find the holders");
  }
}

ScanAllowance Triggers::allow_scan(LiveProcess& process) {
  const std::optional<uint64_t> room = room_of_collector();
  if (!room) return {};
  const track::BlockTable& blocks = process.state().heap.blocks();
  const SnapshotCost cost = SnapshotCost::of(recording_, blocks.count());
  const uint64_t needed = cost.beside_scan + cost.least_scan;
  if (*room < needed) {
    return {.refusal = fmt::format("a scan could take {}, and the container had only {} free. Give --snapshot-at less",
                                   format_size(needed), format_size(*room))};
  }
  const uint64_t budget = blocks.memory() + *room - cost.beside_scan;
  return {.budget = options_.has_own_budget ? std::min(budget, max_memory_) : budget};
}

void Triggers::take_with_holders(const ProcessPointer& process, const std::string& reason) {
  const std::string event = fmt::format("process {} when {}", process->state().pid, reason);
  const auto fail = [outbox = outbox_, event](const std::string& why) {
    outbox->tell(profile::notice::kSnapshot, fmt::format("there is no snapshot of {}: {}", event, why));
  };
  const uint64_t room = room_of_collector().value_or(UINT64_MAX);
  const SnapshotCost cost = SnapshotCost::of(recording_, process->state().heap.blocks().count());
  if (room < cost.figures) return fail("the container had no room to make one");

  ++outbox_->unwritten;
  outbox_->is_finding_holders = true;
  const auto deliver = [outbox = outbox_, event](profile::Profile& snapshot) {
    outbox->write(snapshot, Kind::threshold, event);
    outbox->is_finding_holders = false;
  };
  const auto refuse = [outbox = outbox_, fail](const std::string& /*why*/) {
    --outbox->unwritten;
    outbox->is_finding_holders = false;
    fail("it ended first");
  };
  // Otherwise it could grow into the room that the snapshot is using, or be killed together with the collector.
  const bool is_tight = room < cost.beside_scan + cost.ample_scan + process->view().status().rss_bytes;
  requests_.take_snapshot(process, {.depth = inspect::Depth::holders,
                                    .deliver = deliver,
                                    .refuse = refuse,
                                    .allow_scan = [this](LiveProcess& scanned) { return allow_scan(scanned); },
                                    .holds_process = is_tight,
                                    .is_urgent = true});
}

void Triggers::Outbox::write(profile::Profile& snapshot, Kind kind, const std::string& reason) {
  const uint64_t start_ns = protocol::monotonic_ns();
  // Those of the run tell of other snapshots.
  std::erase_if(snapshot.notices, [](const auto& notice) { return notice.code == profile::notice::kSnapshot; });
  if (!reason.empty()) snapshot.notices.push_back({profile::notice::kSnapshot, "this is a snapshot of " + reason});
  try {
    const std::string path = files.write(snapshot, kind);
    if (!reason.empty()) tell(profile::notice::kSnapshot, fmt::format("{} is a snapshot of {}", path, reason));
  } catch (const UserError& error) {
    if (!std::exchange(has_told_of_failure, true)) tell(profile::notice::kOutput, error.what());
  }
  if (kind == Kind::periodic) last_write_took_ns = protocol::monotonic_ns() - start_ns;
  --unwritten;
}

void Triggers::Outbox::tell(const char* code, std::string text) {
  const std::lock_guard lock(mutex);
  notices.push_back({code, std::move(text)});
}

}  // namespace tracelens::server
