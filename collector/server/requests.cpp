// What other commands ask of a running collector. A reply starts with "ok " or "error ".
#include <fmt/format.h>
#include <sys/socket.h>

#include <sstream>

#include "collector/profile/write.h"
#include "collector/server/server.h"

namespace tracelens::server {

void Server::serve(const Request& request) {
  if (request.is_from_starter) return serve_starter(request);
  std::string verb;
  uint64_t rings_inode = 0;
  int64_t own_pid = 0;
  std::istringstream(request.text) >> verb >> rings_inode >> own_pid;
  catch_up();
  const auto process =
      std::ranges::find_if(live_, [&](const LiveProcess& each) { return each.is_known_as(rings_inode, own_pid); });
  if (process == live_.end()) {
    request.reply("error it is not being traced, or has just ended. Give the id of a running traced program.");
  } else if (verb == "pause" || verb == "resume") {
    set_paused(verb == "pause");
    request.reply(fmt::format("ok {}", live_.size()));
  } else if (verb == "snapshot" || verb == "scan") {
    serve_snapshot(request, *process, verb == "scan");
  } else {
    request.reply("error the collector does not know this request. Use the tracelens that started it.");
  }
}

void Server::serve_snapshot(const Request& request, LiveProcess& process, bool with_leaks) {
  if (process.is_exiting()) return request.reply("error it is exiting. Read its profile instead.");
  if (process.has_stopped_early()) return request.reply("error tracing of it has stopped. Its profile says why.");
  const inspect::Findings findings = process.inspect(with_leaks, [this] { drain(); });
  profile::Profile processes;
  const uint32_t position = processes_.describe(processes)[process.entry()];
  const uint64_t lost_events = process.lost_events();
  // The whole tree is named, since the draft hands over news that the next profile needs too.
  writer_.finish(draft(), [=, notices = std::move(processes.notices)](profile::Profile& profile) {
    profile.processes = {std::move(profile.processes[position])};
    profile.processes.front().parent.reset();
    findings.describe(profile.processes.front());
    profile.snapshot = true;
    profile.lost_events = lost_events;
    profile.complete = lost_events == 0;
    profile.notices = notices;
    std::string answer = "ok ";
    profile::write_profile(profile, [&](std::string_view piece) { answer += piece; });
    // An asker that does not read must not keep the profile from being written.
    const timeval patience{5, 0};
    setsockopt(request.socket->get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    request.reply(answer);
  });
}

// For the whole process tree, and for good: it ends a delay too.
void Server::set_paused(bool paused) {
  is_delayed_ = false;
  if (paused) warn_of_pause();
  acceptor_.admit_paused(paused);
  for (LiveProcess& process : live_) process.set_paused(paused);
}

void Server::warn_of_pause() {
  if (std::exchange(has_warned_of_pause_, true)) return;
  processes_.warn(profile::notice::kPaused,
                  "recording was paused or delayed, and what happened in that time is not counted");
}

// The library just hangs up. `run` says "cancel", or "ended" and the program's wait status, and is told the profile's
// path, a NUL and its summary.
void Server::serve_starter(const Request& request) {
  has_starter_ = false;
  is_cancelled_ = request.text.starts_with("cancel");
  int status = 0;
  if (std::sscanf(request.text.c_str(), "ended %d", &status) != 1) return;
  processes_.note_status(first_pid_, status, std::nullopt, UINT64_MAX);
  catch_up_with_children();
  is_write_due_ = false;
  write();
  writer_.then([this, request] {
    request.reply(write_failure_.empty() ? fmt::format("ok {}{}{}", output_.path(), '\0', summary_)
                                         : "error " + write_failure_);
  });
}

}  // namespace tracelens::server
