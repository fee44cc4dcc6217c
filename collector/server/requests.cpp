#include "collector/server/requests.h"

#include <sys/socket.h>

#include "collector/inspect/holders/describe.h"
#include "collector/platform/container.h"
#include "collector/profile/write.h"

namespace tracelens::server {
namespace {

using protocol::Verb;

bool refuse_order(const SnapshotOrder& order, const char* reason) {
  order.refuse(reason);
  return true;
}

inspect::Depth depth_for(Verb verb) {
  if (verb == Verb::holders) return inspect::Depth::holders;
  return verb == Verb::scan ? inspect::Depth::leaks : inspect::Depth::resident_memory;
}

SnapshotOrder order_for(const Request& request) {
  const auto deliver = [request](const profile::Profile& snapshot) {
    Reply reply;
    profile::write_profile(snapshot, [&](std::string_view piece) { reply.text += piece; });
    request.reply(reply);
  };
  const auto refuse = [request](const std::string& why) { request.reply({.is_error = true, .text = why}); };
  return {depth_for(request.message.verb), deliver, refuse};
}

constexpr char kNotTraced[] = "it is not being traced, or has just ended. Give the id of a running traced program.";

}  // namespace

// Where processes are known by their pids alone, as on macOS, that of `run` stands for the program that it started.
void Requests::replace_pid_of_run(protocol::ControlRequest& message) const {
  const bool is_by_pid_alone = message.rings_inode == 0 && message.start_ticks == 0;
  if (!is_by_pid_alone || !recording_.has_starter() || message.own_pid != getppid()) return;
  for (const auto& process : recording_.live()) {
    if (recording_.is_first(*process)) message.own_pid = process->own_pid();
  }
}

void Requests::serve(Request request) {
  // An asker that does not read must not keep the profile from being written.
  const timeval patience{5, 0};
  setsockopt(request.socket->get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  recording_.catch_up();
  replace_pid_of_run(request.message);
  if (request.message.verb == Verb::top) return live_views_.serve(request);
  if (request.message.verb == Verb::close_files) {
    writer_.learn(recording_.shared().locations.take_news());
    writer_.close_files();
    return writer_.then([request] { request.reply({}); });
  }
  const auto& live = recording_.live();
  const auto process = std::ranges::find_if(live, [&](const auto& each) { return each->is_meant_by(request.message); });
  const Verb verb = request.message.verb;
  if (process == live.end()) {
    request.reply({.is_error = true, .text = kNotTraced});
  } else if (verb == Verb::snapshot || verb == Verb::scan || verb == Verb::holders) {
    take_snapshot(*process, order_for(request));
  } else if (verb == Verb::is_paused) {
    request.reply({.count = recording_.acceptor().admits_paused() ? 1U : 0U});
  } else if (verb == Verb::is_ending) {
    request.reply({.count = recording_.acceptor().dismisses_newcomers() ? 1U : 0U});
  } else {
    // A process that was started with the library cannot be rid of it.
    if (verb == Verb::pause || verb == Verb::resume || verb == Verb::detach)
      recording_.set_paused(verb != Verb::resume);
    request.reply({.count = live.size()});
  }
}

void Requests::take_snapshot(const std::shared_ptr<LiveProcess>& process, SnapshotOrder order) {
  snapshots_.push_back({std::move(order), process});
  // At once, as the process may be running out of memory.
  if (advance(snapshots_.back())) snapshots_.pop_back();
}

void Requests::advance_snapshots() {
  snapshots_.remove_if([&](Snapshot& snapshot) { return advance(snapshot); });
}

bool Requests::advance(Snapshot& snapshot) {
  const SnapshotOrder& order = snapshot.order;
  const std::shared_ptr<LiveProcess> process = snapshot.process.lock();
  if (!process || process->is_closed() || process->is_detached()) return refuse_order(order, kNotTraced);
  if (!snapshot.has_begun) {
    if (process->is_exiting()) return refuse_order(order, "it is exiting. Read its profile instead.");
    if (process->has_stopped_early()) return refuse_order(order, "tracing of it has stopped. Its profile says why.");
    snapshot.has_begun = process->begin_snapshot(order.depth, order.is_urgent);
    return false;
  }
  inspect::Inspection& inspection = process->inspection();
  if (!snapshot.allowance) {
    if (inspection.stage() != inspect::Inspection::Stage::wants_state) return false;
    snapshot.allowance = order.allow_scan ? order.allow_scan(*process) : ScanAllowance{};
    inspection.set_budget(snapshot.allowance->budget);
    if (order.holds_process) snapshot.hold = inspection.hold();
  }
  const std::string& refusal = snapshot.allowance->refusal;
  std::optional<inspect::Findings> findings =
      process->advance_snapshot(refusal.empty() ? order.depth : inspect::Depth::nothing);
  if (!findings) return false;
  inspection.set_budget(0);
  if (!refusal.empty()) findings->give_up({refusal});
  deliver(snapshot, *process, std::move(*findings));
  return true;
}

void Requests::deliver(const Snapshot& snapshot, LiveProcess& process, inspect::Findings findings) {
  process.state().annotations.add_snapshot(recording_.elapsed_ns());
  profile::Profile tree;
  const uint32_t position = recording_.tree().describe(tree)[process.entry()];
  // The whole tree is named, since describing it hands over ended runtimes that the next profile needs too.
  symbols::UnnamedProfile unnamed = recording_.describe();
  writer_.learn(recording_.shared().locations.take_news());
  writer_.finish(std::move(unnamed),
                 [order = snapshot.order, position, lost_events = process.lost_events(), findings = std::move(findings),
                  notices = std::move(tree.notices)](profile::Profile& profile) {
                   profile.processes = {std::move(profile.processes[position])};
                   profile.processes.front().parent.reset();
                   findings.describe(profile.processes.front());
                   if (order.depth == inspect::Depth::holders) inspect::describe_holders(findings, profile);
                   profile.snapshot = true;
                   profile.lost_events = lost_events;
                   profile.complete = lost_events == 0;
                   profile.notices = notices;
                   order.deliver(profile);
                 });
  writer_.then([hold = snapshot.hold] { platform::release_freed_memory(); });
}

}  // namespace tracelens::server
