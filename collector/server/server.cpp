#include "collector/server/server.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.h"
#include "base/units.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::server {
namespace {

constexpr uint64_t kMillisecond = 1'000'000;

OutputFile claim_output(const Options& options, const Launch& first) {
  if (!options.output.empty()) return OutputFile::claim(options.output, first.pid);
  // A program can call itself anything, and a file's name ends up in terminals and scripts.
  std::string name = std::filesystem::path(first.path).filename();
  if (printable(name) != name)
    std::ranges::replace_if(
        name, [](char letter) { return letter < ' ' || letter > '~'; }, '_');
  return OutputFile::claim_default(".", name, first.pid);
}

}  // namespace

Server::Server(const Options& options, const Launch& first, Summarize summarize)
    : options_(options),
      first_pid_(first.pid),
      start_unix_ms_(std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1)),
      summarize_(std::move(summarize)),
      output_(claim_output(options, first)),
      shared_(options.settings, !platform::counter_is_reliable()),
      acceptor_(shared_.settings, shared_.clock, options.delay_ns != 0),
      is_delayed_(options.delay_ns != 0) {
  shared_.max_memory = options.max_memory;
  if (!options.events.empty()) {
    const std::string path = expand_output_pattern(options.events, first.pid);
    refuse_to_overwrite(output_.path(), path);
    shared_.events.emplace(path);
  }
  // Fails now, and not in each process, if the limits are too low.
  const ProcessMemory probe(acceptor_.name());
  if (!output_.warning().empty()) processes_.warn(profile::notice::kOutput, output_.warning());
  if (is_delayed_) warn_of_pause();
  Launch launch = first;
  if (launch.path.find('/') != std::string::npos) launch.path = std::filesystem::absolute(launch.path);
  processes_.expect(std::move(launch));
}

bool Server::run(Descriptor starter) {
  acceptor_.start(std::move(starter));
  for (std::atomic<uint32_t>& doorbell = acceptor_.page().doorbell;;) {
    // Whoever has work for us after this clears the word, so the sleep below cannot miss it.
    doorbell = 1;
    take_news();
    const bool is_behind = drain();
    // Requests first: the library hangs up before it can exit, and an exit is answered differently until then.
    for (const Request& request : std::exchange(requests_, {})) serve(request);
    answer_exits();
    if (is_cancelled_) return false;

    const uint64_t time_ns = shared_.clock.elapsed_ns();
    if (time_ns >= next_tending_ns_) tend(time_ns);
    if (is_finished(time_ns)) break;
    // The first process's end is worth a profile at once, whoever lives on.
    if (!has_starter_ && std::exchange(is_write_due_, false) && !output_.is_stream()) catch_up_with_children(), write();
    // A ring that fills up rings the bell. Short naps are for a busy program, and for the timeline of a brief one.
    if (is_behind) last_behind_ns_ = time_ns;
    if (!is_behind)
      protocol::sleep_on(doorbell, 1, (time_ns - last_behind_ns_ < 100 * kMillisecond ? 1 : 10) * kMillisecond);
  }
  write();
  writer_.wait();
  return true;
}

bool Server::drain() {
  const protocol::Ticks horizon = shared_.clock.calibrate();
  bool is_behind = false;
  for (LiveProcess& process : live_) {
    const decode::RingMerger::Progress progress = process.drain(horizon);
    is_behind |= progress.is_behind;
    if (progress.has_read) has_news_to_write_ = true;
  }
  if (shared_.events) shared_.events->flush();
  return is_behind;
}

void Server::take_news() {
  if (const uint32_t lost = acceptor_.page().children_lost.exchange(0); lost != 0) {
    processes_.note_gap(
        profile::notice::kRefused,
        fmt::format("{} not traced: out of descriptors, or in another network namespace or a sandbox, or "
                    "the collector was stopped",
                    format_count(lost, "forked process was", "forked processes were")));
  }
  for (AcceptorEvent& news : acceptor_.take_news()) {
    if (auto* arrival = std::get_if<Arrival>(&news)) {
      admit(std::move(*arrival));
    } else if (const auto* departure = std::get_if<Departure>(&news)) {
      end(departure->handle, false);
    } else if (const auto* refusal = std::get_if<Refusal>(&news)) {
      processes_.note_gap(profile::notice::kRefused,
                          fmt::format("process {} was not traced: {}", refusal->pid, refusal->reason));
    } else {
      requests_.push_back(std::get<Request>(std::move(news)));
    }
  }
}

void Server::admit(Arrival arrival) {
  shared_.clock.calibrate();
  if (arrival.by_exec) end(arrival.handle, true);
  // A child that was announced by name was not counted as expected.
  std::atomic<int32_t>& expected = acceptor_.page().children_expected;
  if (!arrival.by_exec && (arrival.forked_from || !processes_.is_pending(arrival.handle->pid())) && expected > 0)
    --expected;
  processes_.add(arrival);
  LiveProcess& process = live_.emplace_back(std::move(arrival), shared_, processes_, acceptor_.name());
  process.set_paused(acceptor_.admits_paused());
  if (options_.settings.unwinder != protocol::Unwinder::fast) process.state().inherits_blocks = true;
}

void Server::end(const Handle& handle, bool by_exec) {
  const auto process = std::ranges::find(live_, handle, &LiveProcess::handle);
  if (process == live_.end()) return;
  has_news_to_write_ |= process->drain(decode::RingMerger::kEverything).has_read;
  process->close();
  const std::optional<decode::ExitNotice>& exit = process->state().exit;
  processes_.end(process->entry(), by_exec, by_exec ? std::nullopt : handle->wait_status(),
                 exit ? std::optional(exit->status) : std::nullopt, shared_.clock.elapsed_ns());
  process->describe(processes_[process->entry()]);
  processes_.count_memory(process->entry());
  ended_site_bytes_ += processes_[process->entry()].heap_sites.memory();
  lost_events_ += process->lost_events();
  if (process->state().space.has_generated_code()) {
    ended_runtimes_[process->entry()] = process->runtime();
    has_news_to_write_ = true;
  }
  if (!by_exec && handle->pid() == first_pid_ && !std::exchange(first_has_ended_, true)) is_write_due_ = true;
  live_.erase(process);
}

void Server::answer_exits() {
  std::function<void(const std::string&)> answer_first;
  for (LiveProcess& process : live_) {
    if (!process.take_exit([this] { drain(); })) continue;
    has_news_to_write_ = true;
    if (process.handle()->pid() == first_pid_ && !first_has_ended_) {
      answer_first = process.exit_answerer();
    } else {
      process.exit_answerer()("");
    }
  }
  if (!answer_first) return;
  // Its parent must find the profile on disk. `run` waits for that by itself, and reports any failure.
  if (output_.is_stream()) return answer_first("");
  if (has_starter_) answer_first("");
  catch_up_with_children();
  // While the system takes the process apart. It is written again only if there is more to tell.
  if (has_starter_) return write(Occasion::checkpoint);
  write();
  writer_.then([this, answer_first] { answer_first(write_failure_); });
}

// Takes in every end that has happened by now, though the doorman may not have told of it yet.
void Server::catch_up() {
  std::vector<Handle> ended;
  for (const LiveProcess& process : live_) {
    if (process.handle()->has_ended()) ended.push_back(process.handle());
  }
  std::vector<int64_t> launches = processes_.ended_launches();
  // Only `run` can tell a program that ended from one that could not be started.
  if (has_starter_) std::erase(launches, first_pid_);
  take_news();
  drain();
  for (const Handle& handle : ended) end(handle, false);
  processes_.settle_launches(launches, shared_.clock.elapsed_ns());
}

// Made, and yet to be heard of. A daemon's parent is often gone before the daemon has knocked.
bool Server::expects_children() const { return acceptor_.page().children_expected > 0 || acceptor_.is_admitting(); }

// A profile that is written between a fork and the child's knock would pass for whole.
void Server::catch_up_with_children() {
  catch_up();
  const uint64_t deadline_ns = shared_.clock.elapsed_ns() + 250 * kMillisecond;
  while (expects_children() && shared_.clock.elapsed_ns() < deadline_ns) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    catch_up();
  }
}

void Server::tend(uint64_t time_ns) {
  next_tending_ns_ = time_ns + 2 * kMillisecond;
  for (LiveProcess& process : live_) process.tend(time_ns);
  if (shared_.locations.has_news()) writer_.learn(shared_.locations.take_news());
  if (processes_.pending_launches() > 0 && !processes_.ended_launches().empty()) catch_up();
  if (is_delayed_ && time_ns >= options_.delay_ns) set_paused(false);
  keep_to_budget();
  write_checkpoint(time_ns);
}

bool Server::is_finished(uint64_t time_ns) {
  if (has_starter_ || !live_.empty() || processes_.pending_launches() > 0) {
    deserted_ns_.reset();
    return false;
  }
  if (!deserted_ns_) deserted_ns_ = time_ns;
  if (expects_children() && time_ns < *deserted_ns_ + 1000 * kMillisecond) return false;
  acceptor_.page().children_expected = 0;
  take_news();
  return live_.empty() && requests_.empty();
}

}  // namespace tracelens::server
