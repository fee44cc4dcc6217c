#include "collector/server/collect.h"

#include <csignal>

#include "base/error.h"
#include "collector/platform/service.h"
#include "collector/profile/destination.h"
#include "collector/server/failure.h"

namespace tracelens::server {
namespace {

// A service manager signals every process of a service, and the program's shutdown is still to be recorded. The
// collector ends when the program has.
void ignore_signals() {
  // A fault of our own still ends us, since the kernel does not let those be ignored.
  for (int signal = 1; signal < NSIG; ++signal) {
    if (signal != SIGCHLD) std::signal(signal, SIG_IGN);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void greet_starter(protocol::Greeting::Kind kind, std::string text) {
  protocol::Greeting greeting{kind};
  std::ranges::replace(text, '\n', ' ');
  text.copy(greeting.text, sizeof greeting.text - 1);
  std::ignore = write(STDIN_FILENO, &greeting, sizeof greeting);
}

}  // namespace

void collect(int64_t pid, const std::vector<std::string>& command, Starter starter, Summarize summarize) {
  ignore_signals();
  platform::detach_from_parent();
  platform::step_aside_in_service();
  // These two are the program's. An output that goes to one of them takes a copy.
  platform::close_standard_outputs(false);
  // This may fork, which is best done while we are small and have one thread.
  platform::may_use_debugger_calls();
  platform::reserve_descriptors();
  std::optional<Server> server;
  try {
    Options options = Options::from_environment();
    options.settings.is_attached = starter == Starter::attach;
    if (!options.settings.is_attached) {
      options.output = as_named_by(pid, options.output);
      options.events = as_named_by(pid, options.events);
    }
    server.emplace(options, Launch{pid, {}, 0, command.front(), command}, starter, Descriptor(dup(STDIN_FILENO)),
                   std::move(summarize));
    report_failures(*server, starter != Starter::library ? STDIN_FILENO : -1);
  } catch (const std::exception& error) {
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    server.reset();
    greet_starter(protocol::Greeting::Kind::refused,
                  lacks_memory ? "the collector has too little memory. Raise `ulimit -v`." : error.what());
    platform::stop_listening();
    _exit(1);
  }
  platform::close_standard_outputs(true);
  // The folder may be on a file system that someone wants to unmount.
  std::ignore = chdir("/");
  greet_starter(protocol::Greeting::Kind::ready, server->session_value());
  // With no handler above it, an exception leaves the server whole for the report.
  if (![&]() noexcept { return server->run(); }()) server.reset();
  platform::stop_listening();
  // Taking gigabytes of tables apart would only keep the profile locked for longer.
  _exit(0);
}

}  // namespace tracelens::server
