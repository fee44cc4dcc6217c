#include "collector/platform/namespaces.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "collector/platform/platform.h"
#include "interpose/protocol/socket.h"

namespace tracelens::platform {
namespace {

Descriptor new_local_socket() { return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

Descriptor open_namespace(int64_t pid, const char* kind) {
  return Descriptor(open(fmt::format("/proc/{}/ns/{}", pid, kind).c_str(), O_RDONLY | O_CLOEXEC));
}

// In a child, since there is no way back out of a user namespace. Entering that gives the owner of a rootless container
// the right to enter its network.
[[noreturn]] void send_socket_from(const Descriptor& network, const Descriptor& user, int channel) {
  const bool has_entered = setns(network.get(), CLONE_NEWNET) == 0 ||
                           (setns(user.get(), CLONE_NEWUSER) == 0 && setns(network.get(), CLONE_NEWNET) == 0);
  if (const Descriptor made = has_entered ? new_local_socket() : Descriptor()) {
    char byte = 0;
    iovec part{&byte, 1};
    protocol::DescriptorMessage message(&part, 1);
    const int number = made.get();
    message.attach(&number, 1);
    sendmsg(channel, &message.header, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

bool shares_namespace(int64_t pid, const char* kind) {
  struct stat ours {};
  struct stat theirs {};
  return stat(fmt::format("/proc/self/ns/{}", kind).c_str(), &ours) != 0 ||
         stat(fmt::format("/proc/{}/ns/{}", pid, kind).c_str(), &theirs) != 0 || ours.st_ino == theirs.st_ino;
}

std::vector<std::string> command_of(int64_t pid) {
  std::ifstream file(fmt::format("/proc/{}/cmdline", pid));
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(std::move(word));
  // A server's title, such as "nginx: worker process", would make an awkward name for a file.
  std::error_code error;
  const auto executable = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), error);
  if (words.empty()) words.emplace_back("program");
  if (!error && words.front().find(' ') != std::string::npos) words.front() = executable;
  return words;
}

Descriptor socket_beside(int64_t pid) {
  if (shares_namespace(pid, "net")) return new_local_socket();
  const Descriptor network = open_namespace(pid, "net");
  const Descriptor user = open_namespace(pid, "user");
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail("create a socket");
  const Descriptor near(ends[0]);
  const pid_t child = fork();
  if (child == 0) send_socket_from(network, user, ends[1]);
  close(ends[1]);
  if (child < 0) fail("start a helper process");

  char byte = 0;
  iovec part{&byte, 1};
  protocol::DescriptorMessage message(&part, 1);
  const bool has_come = retry([&] { return recvmsg(near.get(), &message.header, MSG_CMSG_CLOEXEC); }) == 1;
  retry([&] { return waitpid(child, nullptr, 0); });
  if (has_come && message.received(0) >= 0) return Descriptor(message.received(0));
  throw UserError(
      fmt::format("cannot attach to process {}: it is in another network namespace, and entering that needs "
                  "CAP_SYS_ADMIN. Use sudo, "
                  "or attach from inside its container.",
                  pid));
}

bool is_listening_beside(int64_t pid, const std::string& name) {
  std::ifstream sockets(fmt::format("/proc/{}/net/unix", pid));
  for (std::string line; std::getline(sockets, line);) {
    if (line.ends_with(fmt::format(" @{}{}", protocol::kSocketPrefix, name))) return true;
  }
  return false;
}

Descriptor listen_beside(int64_t pid, const std::string& name) {
  if (shares_namespace(pid, "net")) return {};
  Descriptor listener = socket_beside(pid);
  const protocol::SocketAddress address(name.c_str());
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address.value), address.length) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    fail("create the collector's socket");
  }
  return listener;
}

}  // namespace tracelens::platform
