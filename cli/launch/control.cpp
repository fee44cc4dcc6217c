// A request is a verb, the inode of the process's rings and its own pid. session/requests.cpp answers.
#include "cli/launch/control.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <charconv>
#include <cstring>

#include "base/error.h"
#include "collector/platform/platform.h"
#include "collector/profile/read.h"
#include "interpose/protocol/handshake.h"

namespace tracelens::launch {
namespace {

std::string exchange(const TracedProcess& process, const std::string& request, int patience_s) {
  const Descriptor socket = platform::connect_to_collector(process.session_name);
  if (!socket) {
    throw UserError(
        fmt::format("cannot reach the collector of process {}: it has ended, or is in another network namespace. Run "
                    "this in the process's container.",
                    process.pid));
  }
  protocol::Hello hello{.purpose = protocol::Purpose::control, .text_bytes = static_cast<uint32_t>(request.size())};
  std::memcpy(hello.version, protocol::kVersion, sizeof protocol::kVersion);
  const std::string message = std::string(reinterpret_cast<const char*>(&hello), sizeof hello) + request;
  const timeval patience{patience_s, 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL);

  std::string reply;
  char buffer[65536];
  ssize_t got = 0;
  while ((got = retry([&] { return read(socket.get(), buffer, sizeof buffer); })) > 0) reply.append(buffer, got);
  if (got < 0 && errno == EAGAIN) {
    throw UserError(
        fmt::format("the collector of process {} gave no answer in {} s. If it is suspended, send it SIGCONT.",
                    process.pid, patience_s));
  }
  return reply;
}

std::string ask(const TracedProcess& process, std::string_view verb, int patience_s) {
  std::string reply =
      exchange(process, fmt::format("{} {} {}", verb, process.rings_inode, process.own_pid), patience_s);
  if (reply.starts_with("ok ")) return std::move(reply.erase(0, 3));
  if (reply.empty()) {
    throw UserError(fmt::format(
        "the collector of process {} hung up: it has just ended, or is another user's. Run this as that user.",
        process.pid));
  }
  if (reply.starts_with("error "))
    throw UserError(
        fmt::format("cannot {} process {}: {}", verb == "scan" ? "snapshot" : verb, process.pid, reply.substr(6)));
  // A protocol::Welcome that starts with its refusal.
  throw UserError(fmt::format("the collector of process {} is of another version. Use the tracelens that started it.",
                              process.pid));
}

}  // namespace

int64_t parse_pid(const std::string& text) {
  int32_t pid = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), pid);
  if (error == std::errc() && end == text.data() + text.size() && pid > 0) return pid;
  throw UserError(fmt::format("'{}' is not a process id. Give one number, as `pgrep -n NAME` prints it.", text));
}

profile::Profile take_snapshot(const TracedProcess& process, bool with_leaks) {
  constexpr int kPatienceS = 600;
  return profile::parse_profile(ask(process, with_leaks ? "scan" : "snapshot", kPatienceS),
                                fmt::format("the snapshot of process {}", process.pid));
}

uint64_t set_paused(const TracedProcess& process, bool paused) {
  constexpr int kPatienceS = 30;
  return std::strtoull(ask(process, paused ? "pause" : "resume", kPatienceS).c_str(), nullptr, 10);
}

}  // namespace tracelens::launch
