#include "collector/server/server.h"

#include <filesystem>

#include "base/text.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::server {
namespace {

OutputFile claim_output(const Options& options, const Launch& first) {
  if (!options.output.empty()) return OutputFile::claim(options.output, first.pid);
  // A program can call itself anything, and a file's name ends up in terminals and scripts.
  std::string name = std::filesystem::path(first.path).filename();
  const auto is_odd = [](char letter) { return letter < ' ' || letter > '~'; };
  if (printable(name) != name) std::ranges::replace_if(name, is_odd, '_');
  return OutputFile::claim_default(".", name, first.pid);
}

}  // namespace

Server::Server(const Options& options, const Launch& first, Starter starter, Descriptor starter_socket,
               Summarize summarize)
    : output_(claim_output(options, first), std::move(summarize)),
      recording_(options, first, starter),
      budget_(options.max_memory, recording_),
      triggers_(options, recording_, requests_, output_) {
  if (!options.events.empty()) {
    const std::string path = expand_output_pattern(options.events, first.pid);
    refuse_to_overwrite(output_.path(), path);
    recording_.shared().events.emplace(path);
  }
  if (!output_.warning().empty()) recording_.tree().warn(profile::notice::kOutput, output_.warning());
  if (starter == Starter::attach) detacher_.emplace(recording_);
  recording_.acceptor().start(std::move(starter_socket));
}

bool Server::run() {
  constexpr uint64_t kMillisecond = 1'000'000;
  uint64_t next_tending_ns = 0;
  uint64_t nap_ns = kMillisecond;
  for (std::atomic<uint32_t>& doorbell = page().doorbell;;) {
    // Whoever has work for us after this clears the word, so the sleep below cannot miss it.
    doorbell = 1;
    recording_.take_events();
    const bool is_behind = recording_.drain();
    // Requests first: the library hangs up before it can exit, and an exit is answered differently until then.
    for (const Request& request : recording_.take_requests()) {
      if (detacher_ && (request.is_from_starter || request.message.verb == protocol::Verb::detach)) {
        if (!detacher_->serve(request)) return false;
      } else if (!request.is_from_starter) {
        requests_.serve(request);
      } else if (!serve_starter(request)) {
        return false;
      }
    }
    requests_.advance_snapshots();
    answer_exits();
    if (detacher_ && detacher_->advance()) break;

    const uint64_t time_ns = recording_.elapsed_ns();
    // Findings name sites by numbers that the budget could change.
    if (time_ns >= next_tending_ns && !(detacher_ && detacher_->has_begun())) {
      next_tending_ns = time_ns + 2 * kMillisecond;
      tend(time_ns);
    }
    if (waiting_run_) answer_run(time_ns);
    if (!waiting_run_ && recording_.is_over(time_ns)) break;
    // The first process's end is worth a profile at once, whoever lives on.
    if (recording_.first_has_ended() && !recording_.has_starter() && !std::exchange(has_written_first_end_, true) &&
        !output_.is_stream()) {
      recording_.catch_up_with_children();
      write();
    }
    // Each waking takes a core from a busy program, so naps are as long as the rings allow. One that fills up rings the
    // bell. The first naps are short for the timeline of a brief program.
    if (is_behind) {
      nap_ns = std::max(nap_ns / 2, kMillisecond);
    } else {
      if (time_ns >= 100 * kMillisecond) nap_ns = std::min(nap_ns + nap_ns / 16, 10 * kMillisecond);
      protocol::sleep_on(doorbell, 1, nap_ns);
    }
  }
  requests_.advance_snapshots();
  triggers_.finish();
  write();
  if (detacher_) detacher_->answer(output_);
  output_.writer().wait();
  return true;
}

// The library just hangs up. `run` says that the program could not be started, or how it has ended.
bool Server::serve_starter(const Request& request) {
  recording_.note_starter_gone();
  if (request.message.verb == protocol::Verb::cancel) return false;
  if (request.message.verb != protocol::Verb::program_ended) return true;
  recording_.note_first_status(request.message.wait_status);
  recording_.catch_up_with_children();
  has_written_first_end_ = true;
  waiting_run_ = {request, recording_.elapsed_ns()};
  return true;
}

// Helpers, such as those of Python's multiprocessing, begin to end only once the program has. A daemon never does.
void Server::answer_run(uint64_t time_ns) {
  constexpr uint64_t kQuietNs = 200'000'000;
  constexpr uint64_t kLongestWaitNs = 2'000'000'000;
  const auto& [request, since_ns] = *waiting_run_;
  const bool is_busy = time_ns < std::max(since_ns, recording_.last_activity_ns()) + kQuietNs;
  if (recording_.count_running() != 0 && is_busy && time_ns < since_ns + kLongestWaitNs) return;
  requests_.advance_snapshots();
  triggers_.finish();
  write();
  output_.then([this, request = request](const output::Written& written) {
    if (!written.failure.empty()) return request.reply({.is_error = true, .text = written.failure});
    request.reply({.path = output_.path(), .text = written.summary});
  });
  waiting_run_.reset();
}

void Server::answer_exits() {
  std::vector<std::function<void(const std::string&)>> after_write;
  for (const auto& process : recording_.live()) {
    // The end of a container's first process is the collector's too.
    if (process->take_crash_of_init()) after_write.push_back(process->answerer());
    if (!process->advance_exit()) continue;
    recording_.note_change();
    recording_.is_first(*process) ? after_write.push_back(process->answerer()) : process->answerer()("");
  }
  for (auto& answer : after_write) write_before_answering(std::move(answer));
}

// The first process's parent must find the profile on disk. `run` waits for that by itself, and reports any failure.
void Server::write_before_answering(std::function<void(const std::string&)> answer) {
  // A stream's one profile comes at the very end, which for the first process of a container is now.
  if (output_.is_stream() && !recording_.ends_with_first()) return answer("");
  if (recording_.has_starter()) answer("");
  if (detacher_) return;
  recording_.catch_up_with_children();
  // Under `run`, this is while the system takes the process apart. It is written again only if there is more to tell.
  write(recording_.has_starter());
  if (recording_.has_starter()) return;
  output_.then([answer = std::move(answer)](const output::Written& written) { answer(written.failure); });
}

void Server::tend(uint64_t time_ns) {
  recording_.tend(time_ns);
  symbols::Locations& locations = recording_.shared().locations;
  if (locations.has_news()) output_.writer().learn(locations.take_news());
  budget_.enforce();
  triggers_.tend(time_ns);
  requests_.forget_idle_viewers();
  if (!output_.is_checkpoint_due(time_ns)) return;
  // An exiting program does not wait for a checkpoint that is already out of date.
  write(true);
  output_.tidy_up();
}

void Server::write(bool may_be_dropped) {
  if (std::optional<decode::EventLog>& events = recording_.shared().events) {
    // A stream that the program shares gets the events only when it can write no more.
    recording_.count_running() == 0 ? events->finish() : events->flush();
  }
  if (!output_.takes_more() || !recording_.take_changed()) return;
  symbols::UnnamedProfile profile = recording_.describe();
  output_.writer().learn(recording_.shared().locations.take_news());
  output_.write(std::move(profile), may_be_dropped, detacher_ && !may_be_dropped ? detacher_->completion() : nullptr);
}

}  // namespace tracelens::server
