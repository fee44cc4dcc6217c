#include <fcntl.h>

#include <csignal>

#include "base/error.h"
#include "collector/server/collect.h"
#include "collector/server/server.h"

namespace tracelens::server {
namespace {

// A service manager signals every process of a service, and the program's shutdown is still to be recorded. The
// collector ends when the program has.
void ignore_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2})
    std::signal(signal, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void tell_starter(const std::string& line) { std::ignore = write(STDIN_FILENO, line.data(), line.size()); }

}  // namespace

void collect(int64_t pid, const std::vector<std::string>& command, Summarize summarize) {
  ignore_signals();
  platform::detach_from_parent();
  // The library starts us with these two closed. `run` leaves them, so that the output can be /dev/stdout.
  const auto replace_output = [](bool even_if_open) {
    for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
      if (!even_if_open && fcntl(number, F_GETFD) != -1) continue;
      if (const int null = open("/dev/null", O_RDWR); null != number) dup2(null, number), close(null);
    }
  };
  replace_output(false);
  std::optional<Server> server;
  try {
    server.emplace(Options::from_environment(), Launch{pid, {}, 0, command.front(), command}, std::move(summarize));
  } catch (const std::exception& error) {
    std::string reason = error.what();
    std::ranges::replace(reason, '\n', ' ');
    tell_starter("error " + reason + "\n");
    platform::stop_listening();
    _exit(1);
  }
  if (!server->writes_to_stream()) replace_output(true);
  // The folder may be on a file system that someone wants to unmount.
  std::ignore = chdir("/");
  tell_starter("ok " + server->session_value() + "\n");
  if (!server->run(Descriptor(STDIN_FILENO))) server.reset();
  platform::stop_listening();
  // Taking gigabytes of books apart would only keep the profile locked for longer.
  _exit(0);
}

}  // namespace tracelens::server
