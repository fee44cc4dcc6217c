// The collector's main loop: it drains the rings of a process tree, and keeps the profile on disk until the last
// process has ended.
#pragma once

#include "collector/output/profile_output.h"
#include "collector/server/budget.h"
#include "collector/server/detacher.h"
#include "collector/server/requests.h"
#include "collector/server/triggers.h"

namespace tracelens::server {

class Server {
 public:
  // `starter_socket` leads to the process that started the collector. Throws UserError if the run cannot be recorded.
  Server(const Options& options, const Launch& first, Starter starter, Descriptor starter_socket, Summarize summarize);

  std::string session_value() { return recording_.acceptor().session_value(); }
  protocol::SessionPage& page() { return recording_.acceptor().page(); }
  const output::ProfileOutput& output() const { return output_; }
  // Returns when all is written, or false if the starter has cancelled.
  bool run();

 private:
  // False if the starter has cancelled.
  bool serve_starter(const Request& request);
  void answer_run(uint64_t time_ns);
  void answer_exits();
  void write_before_answering(std::function<void(const std::string& complaint)> answer);
  void tend(uint64_t time_ns);
  void write(bool may_be_dropped = false);

  output::ProfileOutput output_;
  Recording recording_;
  Budget budget_;
  Requests requests_{recording_, output_.writer()};
  Triggers triggers_;
  std::optional<Detacher> detacher_;                         // Under `attach`.
  std::optional<std::pair<Request, uint64_t>> waiting_run_;  // From the end of its program, at that time.
  bool has_written_first_end_ = false;
};

}  // namespace tracelens::server
