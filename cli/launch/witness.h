// A signal does not say whether it was sent to one process or to many. A witness is an idle child of `run` that
// reports the signals which it gets: those were not meant for `run` alone.
#pragma once

#include <functional>

#include "cli/launch/system.h"

namespace tracelens::launch {

// As `ps` shows it.
inline constexpr char kWitnessName[] = "signal-witness";

class Witness {
 public:
  // The first witness stays in run's process group. The second, which is given the first, leaves it, and so gets only
  // what is sent to each process in turn, as by a service manager or pkill. It also acts on the two signals that `run`
  // cannot catch: it kills the program if `run` is killed, and stops it if `run` is stopped. Throws UserError.
  Witness(pid_t program, const std::vector<std::string>& command, const Witness* in_group = nullptr);
  Witness(const Witness&) = delete;
  ~Witness();

  using Listener = std::function<void(const Signal&)>;

  int descriptor() const { return socket_.get(); }  // Readable when there are reports. -1 once the witness has died.
  void read_reports(const Listener& listener);      // Does not wait.
  // Waits until every signal that has reached the witness by now is reported.
  void catch_up(const Listener& listener) { ask({.program = program_}, listener); }
  // `run` is about to stop because the program has. The witness continues it if the program goes on or ends.
  void expect_stop(const Listener& listener) { ask({.program = program_, .expects_stop = true}, listener); }
  // From the next request on.
  void set_program(pid_t program) { program_ = program; }

  pid_t pid() const { return pid_; }

 private:
  struct Request {
    pid_t program = 0;
    bool expects_stop = false;
  };

  [[noreturn]] static void serve(const Descriptor& socket, pid_t run, pid_t program, const Witness* in_group);
  void ask(Request request, const Listener& listener);

  Descriptor socket_;
  pid_t program_;
  pid_t pid_ = 0;
  bool is_answer_due_ = false;
};

}  // namespace tracelens::launch
