#include "collector/server/recording.h"

#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "base/units.h"
#include "collector/platform/kernel_features.h"
#include "collector/server/drain.h"

namespace tracelens::server {

Recording::Recording(const Options& options, const Launch& first, Starter starter)
    : first_pid_(first.pid),
      start_unix_ms_(std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1)),
      patcher_(options.patches_code),
      shared_(options.settings, !platform::counter_is_reliable()),
      acceptor_(shared_.settings, shared_.clock, starter == Starter::library ? first.pid : 0),
      inspector_(acceptor_.page(), options.max_memory) {
  shared_.max_memory = options.max_memory;
  // Fails now, and not in each process, if the limits are too low.
  const ProcessMemory probe(acceptor_.name());
  if (options.delay_ns != 0 || options.settings.waits) set_paused(true);
  if (options.delay_ns != 0) resume_at_ns_ = options.delay_ns;
  if (starter == Starter::attach) {
    acceptor_.listen_beside(first.pid);
    tree_.warn(profile::notice::kAttached,
               "recording began with `attach`, and what was allocated before is not counted");
  }
  for (const std::string& text : platform::missing_kernel_features()) tree_.warn(profile::notice::kKernel, text);
  Launch launch = first;
  if (launch.path.find('/') != std::string::npos) launch.path = std::filesystem::absolute(launch.path);
  tree_.expect(std::move(launch));
}

bool Recording::drain() {
  const decode::RingMerger::Progress progress = drain_all(live_, shared_);
  has_changed_ |= progress.has_read;
  if (progress.has_read) last_read_ns_ = elapsed_ns();
  if (shared_.events) shared_.events->flush();
  return progress.is_behind;
}

void Recording::take_events() {
  if (const uint32_t lost = acceptor_.page().children_lost.exchange(0); lost != 0) {
    tree_.note_gap(profile::notice::kRefused,
                   fmt::format("{} not traced: out of descriptors, or in another network namespace or a sandbox, or "
                               "the collector was stopped",
                               format_count(lost, "forked process was", "forked processes were")));
  }
  for (AcceptorEvent& event : acceptor_.take_events()) {
    if (auto* arrival = std::get_if<Arrival>(&event)) {
      admit(std::move(*arrival));
    } else if (const auto* departure = std::get_if<Departure>(&event)) {
      end(departure->handle, false);
    } else if (const auto* refusal = std::get_if<Refusal>(&event)) {
      tree_.note_gap(profile::notice::kRefused,
                     fmt::format("process {} was not traced: {}", refusal->pid, refusal->reason));
    } else {
      requests_.push_back(std::get<Request>(std::move(event)));
    }
  }
}

void Recording::admit(Arrival arrival) {
  shared_.clock.calibrate();
  if (arrival.by_exec) end(arrival.handle, true);
  // A child that was announced by name was not counted as expected.
  std::atomic<int32_t>& expected = acceptor_.page().children_expected;
  if (!arrival.by_exec && (arrival.forked_from || !tree_.is_pending(arrival.pid)) && expected > 0) --expected;
  tree_.add(arrival);
  const auto& process =
      live_.emplace_back(std::make_shared<LiveProcess>(std::move(arrival), shared_, tree_, acceptor_, patcher_));
  process->set_paused(acceptor_.admits_paused());
  if (shared_.settings.unwinder != protocol::Unwinder::fast) process->state().inherits_blocks = true;
  // A worker that is still scanning keeps the whole process alive.
  inspector_.watch({process, &process->inspection()});
}

void Recording::end(const Handle& handle, bool by_exec) {
  const auto found = std::ranges::find(live_, handle, &LiveProcess::handle);
  if (found == live_.end()) return;
  LiveProcess& process = **found;
  has_changed_ |= process.close();
  const std::optional<decode::ExitNotice>& exit = process.state().exit;
  tree_.end(process.entry(), by_exec, by_exec ? std::nullopt : process.wait_status(),
            exit ? std::optional(exit->status) : std::nullopt, elapsed_ns());
  process.describe(tree_[process.entry()]);
  tree_.count_memory(process.entry());
  lost_events_ += process.lost_events();
  if (process.state().space.has_generated_code()) {
    ended_runtimes_[process.entry()] = process.runtime();
    // Other runtimes have told all their names by the time of an exit.
    has_changed_ |= process.runtime()->dotnet() != nullptr;
  }
  if (!by_exec && handle->pid() == first_pid_) first_has_ended_ = true;
  live_.erase(found);
}

void Recording::catch_up() {
  std::vector<Handle> ended;
  for (const auto& process : live_) {
    if (process->handle()->has_ended()) ended.push_back(process->handle());
  }
  std::vector<int64_t> launches = tree_.ended_launches();
  if (has_starter_) std::erase(launches, first_pid_);
  take_events();
  drain();
  for (const Handle& handle : ended) end(handle, false);
  tree_.settle_launches(launches, elapsed_ns());
}

// A daemon's parent is often gone before the daemon has connected.
bool Recording::expects_children() const { return acceptor_.page().children_expected > 0 || acceptor_.is_admitting(); }

void Recording::catch_up_with_children() {
  catch_up();
  const uint64_t deadline_ns = elapsed_ns() + 250'000'000;
  while (expects_children() && elapsed_ns() < deadline_ns) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    catch_up();
  }
}

void Recording::tend(uint64_t time_ns) {
  for (const auto& process : live_) process->tend(time_ns, process == live_.back());
  if (tree_.pending_launches() > 0 && !tree_.ended_launches().empty()) catch_up();
  if (resume_at_ns_ && time_ns >= *resume_at_ns_) set_paused(false);
}

void Recording::set_paused(bool paused) {
  resume_at_ns_.reset();
  if (paused && !std::exchange(has_warned_of_pause_, true)) {
    tree_.warn(profile::notice::kPaused,
               "recording was paused or delayed, and what happened in that time is not counted");
  }
  acceptor_.admit_paused(paused);
  for (const auto& process : live_) process->set_paused(paused);
}

bool Recording::is_over(uint64_t time_ns) {
  if (has_starter_ || !live_.empty() || tree_.pending_launches() > 0) {
    empty_since_ns_.reset();
    return false;
  }
  if (!empty_since_ns_) empty_since_ns_ = time_ns;
  if (expects_children() && time_ns < *empty_since_ns_ + 1'000'000'000) return false;
  acceptor_.page().children_expected = 0;
  take_events();
  return live_.empty() && requests_.empty();
}

size_t Recording::count_running() const {
  return tree_.pending_launches() + std::ranges::count_if(live_, [](const auto& each) { return each->is_running(); });
}

uint64_t Recording::last_activity_ns() const {
  return std::ranges::any_of(live_, [](const auto& each) { return each->is_exiting(); }) ? elapsed_ns() : last_read_ns_;
}

bool Recording::take_changed() {
  const size_t running = count_running();
  const bool has_tree_changed = tree_.take_changed();
  const bool has_count_changed = std::exchange(running_at_last_change_, running) != running;
  return std::exchange(has_changed_, false) || has_tree_changed || has_count_changed;
}

}  // namespace tracelens::server
