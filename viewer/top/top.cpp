#include "viewer/top/top.h"

#include <future>
#include <thread>
#include <utility>

#include "base/error.h"
#include "viewer/top/dashboard.h"
#include "viewer/top/screen.h"

namespace tracelens::viewer {
namespace {

using namespace std::chrono_literals;
using TopClock = std::chrono::steady_clock;
using Answer = std::optional<profile::LiveView>;
using ProcessStage = profile::LiveView::State;

constexpr auto kStartingGap = 20ms;
constexpr char kHasNotJoined[] = "the program is not being traced. It may be statically linked, or setuid";

// A program that cannot load the library seems to be starting for ever.
class StartTimer {
 public:
  bool is_overdue(const profile::LiveView& view) {
    if (view.state != ProcessStage::starting) since_ = TopClock::now();
    return TopClock::now() - since_ > 10s;
  }

 private:
  TopClock::time_point since_ = TopClock::now();
};

template <class Result>
bool is_ready(const std::future<Result>& future) {
  return future.valid() && future.wait_for(0s) == std::future_status::ready;
}

// Keys must work, and q above all, however long the collector takes.
std::future<Answer> ask_in_background(const LiveSource& source, const profile::LiveQuery& query) {
  std::packaged_task<Answer()> task([ask = source.ask, query] { return ask(query); });
  std::future<Answer> answer = task.get_future();
  std::thread(std::move(task)).detach();
  return answer;
}

class LiveLoop {
 public:
  LiveLoop(const LiveSource& source, const profile::LiveQuery& query)
      : source_(source), dashboard_(query, source.quit_label) {}

  TopEnding run() {
    for (Screen screen; !screen.must_close() && take_answer();) {
      if (is_ready(snapshot_)) take_snapshot_result();
      ask_if_due();
      if (std::exchange(must_draw_, false)) screen.draw(dashboard_.draw(screen.size()));
      const std::optional<Key> key = screen.wait_for_key(patience());
      if (key && !press(*key)) break;
    }
    if (snapshot_.valid()) take_snapshot_result();
    if (!dashboard_.shows_callers()) ending_.last_view = dashboard_.view();
    ending_.order = dashboard_.order();
    return std::move(ending_);
  }

 private:
  void ask_if_due() {
    if (!answer_.valid() && !has_seen_end_ && source_.has_ended()) {
      has_seen_end_ = true;
      next_sample_ = TopClock::now();
    }
    const bool is_due = TopClock::now() >= next_sample_;
    if (answer_.valid() || !(is_due || dashboard_.is_stale())) return;
    is_timed_ = is_due;
    answer_ = ask_in_background(source_, dashboard_.next_query(is_due));
  }

  // False if no process is left.
  bool take_answer() {
    if (!is_ready(answer_)) return true;
    Answer view = answer_.get();
    ending_.has_program_ended = !view || (view->state == ProcessStage::ended && view->process_count == 0);
    if (ending_.has_program_ended) return false;
    const bool is_first = view->state == ProcessStage::running && view->summary.interval_ns == 0;
    if (is_timed_ || is_first) next_sample_ = TopClock::now() + gap_after(*view, is_first);
    if (start_timer_.is_overdue(*view)) {
      next_sample_ = TopClock::now() + 1s;
      dashboard_.say(kHasNotJoined, Style::notice);
    }
    if (dashboard_.is_stale()) return true;
    dashboard_.show(std::move(*view));
    must_draw_ = true;
    return true;
  }

  // The second sample comes early, as there are no rates until then.
  static std::chrono::nanoseconds gap_after(const profile::LiveView& view, bool is_first) {
    if (view.state == ProcessStage::starting) return kStartingGap;
    if (view.state == ProcessStage::ended) return 1s;
    return std::chrono::nanoseconds(view.summary.next_sample_after_ns / (is_first ? 2 : 1));
  }

  std::chrono::milliseconds patience() const {
    if (answer_.valid()) return 10ms;
    const auto until_sample = std::chrono::ceil<std::chrono::milliseconds>(next_sample_ - TopClock::now());
    return std::clamp<std::chrono::milliseconds>(until_sample, 0ms, 50ms);
  }

  // False to quit.
  bool press(Key key) {
    const Dashboard::Action action = dashboard_.press(key);
    must_draw_ = true;
    if (action == Dashboard::Action::quit) return false;
    if (action == Dashboard::Action::none || !dashboard_.view()) return true;
    dashboard_.say("Taking a snapshot…", Style::notice);
    if (snapshot_.valid()) return true;
    snapshot_ = std::async(std::launch::async, source_.write_snapshot, dashboard_.view()->summary.process,
                           action == Dashboard::Action::snapshot_with_holders);
    return true;
  }

  void take_snapshot_result() {
    Style style = Style::good;
    try {
      ending_.messages.push_back("wrote " + snapshot_.get());
    } catch (const UserError& error) {
      ending_.messages.emplace_back(error.what());
      style = Style::bad;
    }
    dashboard_.say(ending_.messages.back(), style);
    must_draw_ = true;
  }

  const LiveSource& source_;
  Dashboard dashboard_;
  TopEnding ending_;
  StartTimer start_timer_;
  std::future<Answer> answer_;
  std::future<std::string> snapshot_;
  TopClock::time_point next_sample_ = TopClock::now();
  bool is_timed_ = false;  // The query under way is the clock's, and not a key's.
  bool has_seen_end_ = false;
  bool must_draw_ = true;
};

}  // namespace

TopEnding watch_live(const LiveSource& source, const profile::LiveQuery& query) {
  return LiveLoop(source, query).run();
}

TopEnding watch_once(const LiveSource& source, profile::LiveQuery query) {
  // Enough for a program that reaches its real self through a few execs, each of which starts the figures anew.
  constexpr int kMostSamples = 4;
  TopEnding ending{.order = query.order};
  StartTimer start_timer;
  for (int samples = 0; samples < kMostSamples;) {
    Answer view = source.ask(query);
    ending.has_program_ended = !view || view->state == ProcessStage::ended;
    if (ending.has_program_ended) break;
    if (start_timer.is_overdue(*view)) {
      ending.has_not_joined = true;
      ending.messages.emplace_back(kHasNotJoined);
      break;
    }
    if (view->state == ProcessStage::starting) {
      std::this_thread::sleep_for(kStartingGap);
      continue;
    }
    ++samples;
    query.pid = view->summary.process.pid;
    ending.last_view = std::move(view);
    if (ending.last_view->summary.interval_ns != 0) break;
    std::this_thread::sleep_for(1s);
  }
  return ending;
}

}  // namespace tracelens::viewer
