#include "collector/server/detacher.h"

#include <poll.h>

#include "collector/inspect/holders/describe.h"

namespace tracelens::server {

bool Detacher::serve(const Request& request) {
  using protocol::Verb;
  const Verb verb = request.message.verb;
  if (verb == Verb::snapshot || verb == Verb::scan || verb == Verb::holders) {
    if (verb != Verb::snapshot) depth_ = verb == Verb::scan ? inspect::Depth::leaks : inspect::Depth::holders;
    from_attach_ = request;
    return true;
  }
  if (!request.is_from_starter) from_detach_.push_back(request);
  begin();
  return !recording_.live().empty() || recording_.first_has_ended();
}

bool Detacher::has_attach_hung_up() const {
  pollfd end{from_attach_ ? from_attach_->socket->get() : -1, POLLIN, 0};
  return from_attach_ && poll(&end, 1, 0) > 0;
}

void Detacher::begin() {
  has_begun_ = true;
  recording_.acceptor().dismiss_newcomers();
  recording_.catch_up();
}

bool Detacher::advance() {
  // Until `attach` has spoken, it is not known who wants to hear of the end.
  const bool has_program_ended = from_attach_ && recording_.first_has_ended();
  if (!has_begun_ && has_program_ended && (recording_.count_running() > 0 || recording_.expects_children())) {
    recording_.tree().warn(
        profile::notice::kAttached,
        "the recording ended with the program, and its children went on unrecorded. Attach to those");
  }
  if (!has_begun_ && (has_program_ended || has_attach_hung_up())) begin();
  if (!has_begun_) return false;
  for (const auto& process : recording_.live()) advance(*process);
  if (std::ranges::any_of(recording_.live(), &LiveProcess::is_running)) return false;
  recording_.tree().settle_launches(recording_.tree().pending_pids(), recording_.elapsed_ns());
  recording_.note_change();
  return true;
}

void Detacher::advance(LiveProcess& process) {
  if (!process.is_running()) return;
  if (!being_scanned_.contains(process.entry())) {
    // Its exit brings a scan of its own.
    if (process.is_exiting() || process.is_being_inspected()) return;
    if (depth_ != inspect::Depth::nothing && !process.has_stopped_early()) {
      if (process.begin_snapshot(depth_, false)) being_scanned_.insert(process.entry());
      return;
    }
    inspect::Findings none;
    none.give_up({"`attach` was run without --leaks", profile::unscanned::kNoScan});
    return process.detach(std::move(none));
  }
  std::optional<inspect::Findings> findings = process.advance_snapshot(depth_);
  if (!findings) return;
  if (depth_ == inspect::Depth::holders) with_holders_[process.state().pid] = *findings;
  process.detach(std::move(*findings));
}

std::function<void(profile::Profile&)> Detacher::completion() const {
  return [with_holders = with_holders_](profile::Profile& profile) {
    for (profile::Process& process : profile.processes) {
      const auto findings = with_holders.find(process.pid);
      if (findings == with_holders.end() || process.ending != profile::Ending::running) continue;
      // It describes a snapshot's only process.
      std::swap(process, profile.processes.front());
      inspect::describe_holders(findings->second, profile);
      std::swap(process, profile.processes.front());
    }
  };
}

void Detacher::answer(output::ProfileOutput& output) const {
  std::vector<Request> askers = from_detach_;
  if (from_attach_) askers.push_back(*from_attach_);
  output.then([askers, path = output.path()](const output::Written& written) {
    const Reply reply = written.failure.empty() ? Reply{.path = path, .text = written.summary}
                                                : Reply{.is_error = true, .text = written.failure};
    for (const Request& request : askers) request.reply(reply);
  });
}

}  // namespace tracelens::server
