// Gives the program each signal that reaches `run`, unless it has had that signal already.
//
// The program shares run's process group, so it gets what the terminal or `kill -- -GROUP` sends. A service manager
// signals every pid in turn. Two witnesses tell these from a signal for run's pid alone.
#pragma once

#include <chrono>
#include <deque>

#include "cli/launch/witness.h"

namespace tracelens::launch {

class SignalRelay {
 public:
  SignalRelay(pid_t program, const std::vector<std::string>& command);  // Throws UserError.

  pid_t program() const { return program_; }
  void set_program(pid_t program);

  std::vector<int> descriptors() const;
  // Takes what has arrived, and passes on what is due. Call it when a descriptor is readable, and soon if
  // `is_holding()`.
  void relay();
  bool is_holding() const { return !held_.empty(); }

  // Stops `run` as the program was stopped, for a shell to see. Returns once it is continued.
  void stop_like_program(int signal);

  // Whether a child has ended or stopped since the last call.
  bool take_news_of_children() { return std::exchange(has_news_of_children_, false); }
  bool was_interrupted_from_terminal() const { return was_interrupted_from_terminal_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Arrival {
    Signal signal;
    Clock::time_point time = Clock::now();
  };
  using Arrivals = std::deque<Arrival>;

  static Witness::Listener note_in(Arrivals& reports);
  static bool take_report(Arrivals& reports, const Signal& signal);
  static bool is_due(const Arrival& arrival);
  bool take_own_signals();
  void drop_signals_seen_in(Arrivals& reports);
  bool pass_on(const Signal& signal);

  pid_t program_;
  SignalSource signals_;
  Witness in_group_;
  Witness apart_;
  Arrivals held_;
  Arrivals seen_in_group_;
  Arrivals seen_apart_;
  bool has_news_of_children_ = false;
  bool was_interrupted_from_terminal_ = false;
};

// Lets a signal have its default effect on this process.
void raise_by_default(int signal);

}  // namespace tracelens::launch
