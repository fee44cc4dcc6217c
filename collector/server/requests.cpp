#include "collector/server/requests.h"

#include <sys/socket.h>

#include "collector/inspect/holders/describe.h"
#include "collector/profile/write.h"

namespace tracelens::server {
namespace {

using protocol::Verb;

bool refuse_request(const Request& request, const char* reason) {
  request.reply({.is_error = true, .text = reason});
  return true;
}

inspect::Depth depth_for(Verb verb) {
  if (verb == Verb::holders) return inspect::Depth::holders;
  return verb == Verb::scan ? inspect::Depth::leaks : inspect::Depth::resident_memory;
}

constexpr char kNotTraced[] = "it is not being traced, or has just ended. Give the id of a running traced program.";

}  // namespace

void Requests::serve(const Request& request) {
  recording_.catch_up();
  const auto& live = recording_.live();
  const auto process = std::ranges::find_if(live, [&](const auto& each) { return each->is_meant_by(request.message); });
  const Verb verb = request.message.verb;
  if (process == live.end()) {
    refuse_request(request, kNotTraced);
  } else if (verb == Verb::snapshot || verb == Verb::scan || verb == Verb::holders) {
    snapshots_.push_back({request, *process});
  } else {
    if (verb == Verb::pause || verb == Verb::resume) recording_.set_paused(verb == Verb::pause);
    request.reply({.count = live.size()});
  }
}

void Requests::advance_snapshots() {
  snapshots_.remove_if([&](Snapshot& snapshot) { return advance(snapshot); });
}

bool Requests::advance(Snapshot& snapshot) {
  const Request& request = snapshot.request;
  const std::shared_ptr<LiveProcess> process = snapshot.process.lock();
  if (!process || process->is_closed()) return refuse_request(request, kNotTraced);
  const inspect::Depth depth = depth_for(request.message.verb);
  if (!snapshot.has_begun) {
    if (process->is_exiting()) return refuse_request(request, "it is exiting. Read its profile instead.");
    if (process->has_stopped_early())
      return refuse_request(request, "tracing of it has stopped. Its profile says why.");
    snapshot.has_begun = process->begin_snapshot(depth >= inspect::Depth::leaks);
    return false;
  }
  std::optional<inspect::Findings> findings = process->advance_snapshot(depth);
  if (findings) reply_with_profile(request, *process, std::move(*findings));
  return findings.has_value();
}

void Requests::reply_with_profile(const Request& request, LiveProcess& process, inspect::Findings findings) {
  profile::Profile tree;
  const uint32_t position = recording_.tree().describe(tree)[process.entry()];
  // The whole tree is named, since describing it hands over ended runtimes that the next profile needs too.
  symbols::UnnamedProfile unnamed = recording_.describe();
  writer_.learn(recording_.shared().locations.take_news());
  writer_.finish(std::move(unnamed),
                 [request, position, lost_events = process.lost_events(), findings = std::move(findings),
                  notices = std::move(tree.notices)](profile::Profile& profile) {
                   profile.processes = {std::move(profile.processes[position])};
                   profile.processes.front().parent.reset();
                   findings.describe(profile.processes.front());
                   if (request.message.verb == Verb::holders) inspect::describe_holders(findings, profile);
                   profile.snapshot = true;
                   profile.lost_events = lost_events;
                   profile.complete = lost_events == 0;
                   profile.notices = notices;
                   Reply reply;
                   profile::write_profile(profile, [&](std::string_view piece) { reply.text += piece; });
                   // An asker that does not read must not keep the profile from being written.
                   const timeval patience{5, 0};
                   setsockopt(request.socket->get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
                   request.reply(reply);
                 });
}

}  // namespace tracelens::server
