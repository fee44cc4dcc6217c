#include "cli/launch/channel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "collector/platform/platform.h"

namespace tracelens::launch {

Channel::Channel() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) platform::fail("create a socket");
  // Above the standard three: if one of those is closed, the program must find it closed too.
  near = Descriptor(fcntl(Descriptor(ends[0]).get(), F_DUPFD_CLOEXEC, 3));
  far = Descriptor(fcntl(Descriptor(ends[1]).get(), F_DUPFD_CLOEXEC, 3));
  if (!near || !far) platform::fail("create a socket");
}

pid_t fork_helper(Descriptor& kept) {
  const pid_t child = fork();
  if (child != 0) return child;
  if (kept.get() != STDIN_FILENO) kept = Descriptor(dup2(kept.get(), STDIN_FILENO));
  platform::close_from(STDIN_FILENO + 1);
  return 0;
}

std::string receive(const Descriptor& socket, bool one_line) {
  std::string text;
  char buffer[4096];
  while (true) {
    const ssize_t got = retry([&] { return read(socket.get(), buffer, sizeof buffer); });
    if (got <= 0) return text;
    text.append(buffer, got);
    if (one_line && text.ends_with('\n')) return text.substr(0, text.size() - 1);
  }
}

void transmit(const Descriptor& socket, const std::string& text) {
  send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

}  // namespace tracelens::launch
