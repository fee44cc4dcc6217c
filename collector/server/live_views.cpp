#include "collector/server/live_views.h"

#include <fmt/format.h>

#include "base/units.h"
#include "collector/inspect/hidden_heaps.h"

namespace tracelens::server {

void LiveViews::serve(const Request& request) {
  using State = profile::LiveView::State;
  const std::optional<profile::LiveQuery> query = profile::decode_live_query(request.detail);
  if (!query) return request.reply({.is_error = true, .text = "its collector is of another version."});

  profile::LiveView view;
  view.state = recording_.tree().is_pending(query->pid) ? State::starting : State::ended;
  view.process_count = recording_.count_running();
  std::shared_ptr<Shown> shown;
  for (const auto& process : recording_.live()) {
    if (!process->is_running()) continue;
    if (query->lists_processes) view.processes.push_back(row_of(*process));
    if (query->pid != 0 ? process->handle()->pid() != query->pid : !process->is_meant_by(request.message)) continue;
    view.state = State::running;
    shown = sample_for(*query, *process);
  }
  writer_.then([request, query = *query, view = std::move(view), shown]() mutable {
    if (shown) {
      view.summary = shown->summary;
      shown->ranking->rank(query, view);
    }
    request.reply({.text = profile::encode(std::move(view))});
  });
}

std::shared_ptr<LiveViews::Shown> LiveViews::sample_for(const profile::LiveQuery& query, LiveProcess& process) {
  Viewer& viewer = viewers_[query.viewer];
  if (viewer.entry != process.entry()) viewer = {.entry = process.entry()};
  viewer.last_asked_ns = recording_.elapsed_ns();
  if (query.restarts_growth) viewer.sampler.restart_growth();
  if (viewer.shown && !query.takes_sample) return viewer.shown;

  profile::LiveSummary summary = summarize(process);
  LiveSample sample = viewer.sampler.take(process.state(), summary.time_ns);
  summary.interval_ns = sample.interval_ns;
  summary.growth_ns = sample.growth_ns;
  if (sample.has_estimated_rates)
    summary.caveats.emplace_back("the rates of lines are estimates, as so many stacks are busy");
  if (process.state().space.has_generated_code()) sample.unnamed.runtimes[0] = {process.runtime(), false};
  viewer.shown = std::make_shared<Shown>(Shown{std::move(summary)});
  writer_.learn(recording_.shared().locations.take_news());
  writer_.finish(std::move(sample.unnamed), [shown = viewer.shown, growth = std::move(sample.growth),
                                             allocations = sample.allocations](profile::Profile& named) mutable {
    shown->summary.totals = shown->ranking.emplace(std::move(named), std::move(growth)).totals();
    shown->summary.totals.allocations = allocations;
  });
  return viewer.shown;
}

profile::LiveProcessRow LiveViews::row_of(LiveProcess& process) {
  const profile::Process& identity = recording_.tree()[process.entry()];
  return {.pid = identity.pid,
          .parent_pid = identity.parent_pid,
          .own_pid = process.own_pid(),
          .start_ticks = process.view().start_ticks(),
          .command = identity.command,
          .live_bytes = process.state().heap.live_bytes(),
          .rss_bytes = process.view().status().rss_bytes};
}

profile::LiveSummary LiveViews::summarize(LiveProcess& process) {
  constexpr uint64_t kSecond = 1'000'000'000;
  constexpr uint64_t kGapNsPerItem = 1'500;
  decode::ProcessState& state = process.state();
  profile::Process history{.end_ns = recording_.elapsed_ns()};
  state.timeline.describe_points(history, state.heap);
  // The timeline leaves out a point that repeats the one before, but a chart has to reach the present.
  if (profile::TimePoint last = history.timeline.back(); last.time_ns < history.end_ns) {
    last.time_ns = history.end_ns;
    history.timeline.push_back(last);
  }
  // A sample reads every node and every site.
  const uint64_t items = uint64_t{state.shared.tree.nodes().size()} + state.heap.site_count();
  return {.process = row_of(process),
          .start_ns = recording_.tree()[process.entry()].start_ns,
          .time_ns = history.end_ns,
          .next_sample_after_ns = std::clamp(items * kGapNsPerItem, kSecond, 10 * kSecond),
          .peak_bytes = state.heap.peak_bytes(),
          .timeline = std::move(history.timeline),
          .caveats = caveats_of(process)};
}

std::vector<std::string> LiveViews::caveats_of(LiveProcess& process) {
  const decode::ProcessState& state = process.state();
  const protocol::Settings& settings = state.shared.settings;
  std::vector<std::string> caveats;
  if (process.has_stopped_early()) caveats.emplace_back("tracing of this process has stopped. Its profile says why");
  if (recording_.acceptor().admits_paused()) caveats.emplace_back("recording is paused. `tracelens resume` starts it");
  if (!state.untraced.empty() && state.heap.allocations() == 0) caveats.push_back("not traced: " + state.untraced);
  if (process.lost_events() > 0) {
    caveats.push_back(format_count(process.lost_events(), "event was", "events were") + " lost");
  }
  for (const profile::Notice& heap : inspect::find_hidden_heaps(process.view(), state)) caveats.push_back(heap.text);
  if (settings.sample_bytes != 0) {
    caveats.push_back(fmt::format("estimates, from one sample per {}", format_size(settings.sample_bytes)));
  }
  if (state.has_older_blocks || (state.inherits_blocks && settings.unwinder == protocol::Unwinder::fast)) {
    caveats.emplace_back("blocks from before it was forked or attached to are not counted");
  }
  return caveats;
}

void LiveViews::forget_idle_viewers() {
  constexpr uint64_t kIdleNs = 30'000'000'000;
  std::erase_if(viewers_,
                [&](const auto& entry) { return recording_.elapsed_ns() > entry.second.last_asked_ns + kIdleNs; });
}

}  // namespace tracelens::server
