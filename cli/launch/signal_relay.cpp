#include "cli/launch/signal_relay.h"

#include <algorithm>

namespace tracelens::launch {
namespace {

using namespace std::chrono_literals;

// A sender that goes through a list of pids may reach `run` before the witnesses. Its signal is held for the first
// time, and after that for as long as the sender keeps running, up to the second.
constexpr auto kShortestHold = 10ms;
constexpr auto kLongestHold = 250ms;
// Where the sender is unknown, so is the moment at which it has reached the whole group.
constexpr auto kHoldInDoubt = 50ms;

bool is_stop_signal(int number) { return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU; }

// The kernel discards the first of these if it is still pending when the second arrives, so a witness may never see it.
bool is_cancelled_by(int earlier, int later) {
  return (is_stop_signal(earlier) && later == SIGCONT) || (earlier == SIGCONT && is_stop_signal(later));
}

}  // namespace

SignalRelay::SignalRelay(pid_t program, const std::vector<std::string>& command)
    : program_(program), in_group_(program, command), apart_(program, command, &in_group_) {
  // The second witness may be slow to leave the group.
  apart_.catch_up([](const Signal&) {});
}

void SignalRelay::set_program(pid_t program) {
  program_ = program;
  apart_.set_program(program);
  apart_.catch_up(note_in(seen_apart_));
}

std::vector<int> SignalRelay::descriptors() const {
  return {signals_.descriptor(), in_group_.descriptor(), apart_.descriptor()};
}

Witness::Listener SignalRelay::note_in(Arrivals& reports) {
  return [&reports](const Signal& signal) { reports.push_back({signal}); };
}

bool SignalRelay::take_report(Arrivals& reports, const Signal& signal) {
  const auto report = std::ranges::find(reports, signal, &Arrival::signal);
  if (report == reports.end()) return false;
  reports.erase(report);
  // The witness may have got two where ours merged into one.
  if (!is_queued(signal.number)) std::erase_if(reports, [&](const Arrival& other) { return other.signal == signal; });
  return true;
}

bool SignalRelay::is_due(const Arrival& arrival) {
  if (!arrival.signal.is_from_process) return true;
  const auto age = Clock::now() - arrival.time;
  if (arrival.signal.is_sender_doubtful) return age >= kHoldInDoubt;
  return age >= kLongestHold || (age >= kShortestHold && state_of(arrival.signal.sender) != ProcessState::running);
}

// Returns whether there were any.
bool SignalRelay::take_own_signals() {
  bool has_any = false;
  while (const std::optional<Signal> signal = signals_.take()) {
    const bool is_news_of_child = signal->number == SIGCHLD && !signal->is_from_process;
    has_news_of_children_ |= is_news_of_child;
    if (is_news_of_child || signal->sender == getpid() || signal->sender == apart_.pid()) continue;
    has_any = true;
    if (signal->number == SIGINT && !signal->is_from_process) was_interrupted_from_terminal_ = true;
    std::erase_if(held_, [&](const Arrival& held) { return is_cancelled_by(held.signal.number, signal->number); });
    held_.push_back({*signal});
  }
  return has_any;
}

void SignalRelay::drop_signals_seen_in(Arrivals& reports) {
  // We may have got two where the witness's merged into one.
  std::vector<Signal> merged;
  std::erase_if(held_, [&](const Arrival& held) {
    if (std::ranges::count(merged, held.signal) > 0) return true;
    if (!take_report(reports, held.signal)) return false;
    // One that the whole group has got is as near to Ctrl-C as can be told.
    if (held.signal.is_sender_doubtful && held.signal.number == SIGINT) was_interrupted_from_terminal_ = true;
    if (!is_queued(held.signal.number)) merged.push_back(held.signal);
    return true;
  });
}

// False if it must be tried again.
bool SignalRelay::pass_on(const Signal& signal) {
  if (take_report(seen_in_group_, signal)) {
    // The program has left the group. If we lead it, the program would have done so, and could not have left.
    if (getpgrp() == getpid()) kill(getpgid(program_) == program_ ? -program_ : program_, signal.number);
    return true;
  }
  // The program signals its parent, as an X server does to say that it is ready.
  if (signal.sender == program_ && getppid() != 0) return send_signal(getppid(), signal);
  return send_signal(program_, signal);
}

void SignalRelay::relay() {
  if (held_.empty()) {
    const auto is_stale = [oldest = Clock::now() - kLongestHold](const Arrival& seen) { return seen.time < oldest; };
    std::erase_if(seen_in_group_, is_stale);
    std::erase_if(seen_apart_, is_stale);
  }
  take_own_signals();
  in_group_.read_reports(note_in(seen_in_group_));
  apart_.read_reports(note_in(seen_apart_));
  if (held_.empty()) return;

  // Both sides must have counted up to the same moment. Under a flood of signals there is none, hence the bound.
  for (int round = 1;; ++round) {
    in_group_.catch_up(note_in(seen_in_group_));
    apart_.catch_up(note_in(seen_apart_));
    if (round == 4 || !take_own_signals()) break;
  }
  // A program that is gone may have died of a signal to the group.
  const pid_t group = getpgid(program_);
  drop_signals_seen_in(group == getpgrp() || group < 0 ? seen_in_group_ : seen_apart_);
  // The program may end right after it has signalled its parent.
  while (!held_.empty() && (held_.front().signal.sender == program_ || is_due(held_.front()))) {
    if (!pass_on(held_.front().signal)) return;
    held_.pop_front();
  }
}

void SignalRelay::stop_like_program(int signal) {
  apart_.expect_stop(note_in(seen_apart_));
  take_own_signals();
  if (std::ranges::any_of(held_, [](const Arrival& held) { return held.signal.number == SIGCONT; })) return;
  raise_by_default(signal);
}

void raise_by_default(int signal) {
  struct sigaction by_default {};
  struct sigaction old_action {};
  by_default.sa_handler = SIG_DFL;
  sigaction(signal, &by_default, &old_action);
  raise(signal);

  sigset_t just_this;
  sigset_t old_mask;
  sigemptyset(&just_this);
  sigaddset(&just_this, signal);
  sigprocmask(SIG_UNBLOCK, &just_this, &old_mask);
  sigprocmask(SIG_SETMASK, &old_mask, nullptr);
  sigaction(signal, &old_action, nullptr);
}

}  // namespace tracelens::launch
