// What other commands ask of a running collector. A reply starts with "ok " or "error ".
#include <fmt/format.h>

#include "collector/session/session.h"

namespace tracelens::session {

void Session::serve(const Request& request) {
  if (request.is_from_starter) return serve_starter(request);
  request.reply("error the collector does not know this request. Use the tracelens that started it.");
}

// For the whole process tree, and for good: it ends a delay too.
void Session::set_paused(bool paused) {
  is_delayed_ = false;
  doorman_.admit_paused(paused);
  for (LiveProcess& process : live_) process.set_paused(paused);
}

// The library just hangs up. `run` says "cancel", or "ended" and the program's wait status, and is told the profile's
// path, a NUL and its summary.
void Session::serve_starter(const Request& request) {
  has_starter_ = false;
  is_cancelled_ = request.text.starts_with("cancel");
  int status = 0;
  if (std::sscanf(request.text.c_str(), "ended %d", &status) != 1) return;
  family_.note_status(first_pid_, status, std::nullopt);
  catch_up();
  is_write_due_ = false;
  write();
  scribe_.then([this, request] {
    request.reply(write_failure_.empty() ? fmt::format("ok {}{}{}", output_.path(), '\0', summary_)
                                         : "error " + write_failure_);
  });
}

}  // namespace tracelens::session
