// collector/server/requests.cpp answers.
#include "cli/launch/control.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <charconv>
#include <chrono>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "collector/platform/namespaces.h"
#include "collector/platform/platform.h"
#include "collector/profile/read.h"
#include "collector/server/reply.h"
#include "interpose/protocol/control.h"
#include "interpose/protocol/handshake.h"
#include "interpose/protocol/socket.h"

namespace tracelens::launch {
namespace {

std::string exchange(const TracedProcess& process, protocol::Verb verb, int patience_s, std::string_view detail) {
  const protocol::ControlRequest request{verb, 0, process.own_pid, process.rings_inode, process.start_ticks};
  const Descriptor socket = platform::connect_to_collector(process.session_name);
  if (!socket) {
    throw CollectorGone(
        fmt::format("cannot reach the collector of process {}: it has ended, or is in another network namespace. Run "
                    "this in the process's container.",
                    process.pid));
  }
  protocol::Hello hello{.purpose = protocol::Purpose::control,
                        .text_bytes = static_cast<uint32_t>(sizeof request + detail.size())};
  std::memcpy(hello.version, protocol::kVersion, sizeof protocol::kVersion);
  const std::string message = std::string(reinterpret_cast<const char*>(&hello), sizeof hello) +
                              std::string(reinterpret_cast<const char*>(&request), sizeof request).append(detail);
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

// `action` is the user's word for it.
server::Reply ask(const TracedProcess& process, protocol::Verb verb, std::string_view action, int patience_s,
                  std::string_view detail = {}) {
  std::string bytes = exchange(process, verb, patience_s, detail);
  if (bytes.empty()) {
    throw CollectorGone(fmt::format(
        "the collector of process {} hung up: it has just ended, or is another user's. Run this as that user.",
        process.pid));
  }
  std::optional<server::Reply> reply = server::parse_reply(std::move(bytes));
  if (!reply) {
    throw UserError(fmt::format(
        "the collector of process {} is of another version, or has just ended. Use the tracelens that started it.",
        process.pid));
  }
  if (reply->is_error) throw UserError(fmt::format("cannot {} process {}: {}", action, process.pid, reply->text));
  return std::move(*reply);
}

// Nothing if the collector does not answer.
std::optional<bool> ask_whether(const TracedProcess& process, protocol::Verb verb) {
  constexpr int kPatienceS = 30;
  try {
    return ask(process, verb, "attach to", kPatienceS).count != 0;
  } catch (const UserError&) {
    return std::nullopt;
  }
}

}  // namespace

bool is_known_to_collector(const TracedProcess& process) {
  constexpr int kPatienceS = 3;
  try {
    ask(process, protocol::Verb::locate, "find", kPatienceS);
    return true;
  } catch (const UserError&) {
    return false;
  }
}

bool is_still_traced(TracedProcess& process) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point limit = Clock::now() + 3s; !is_known_to_collector(process);) {
    if (Clock::now() > limit) return false;
    std::this_thread::sleep_for(10ms);
    try {
      process = find_traced_process(process.pid);
    } catch (const NotTraced&) {  // NOLINT(bugprone-empty-catch): not yet.
    } catch (const UserError&) {
      return false;
    }
  }
  return true;
}

int64_t parse_pid(const std::string& text) {
  int32_t pid = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), pid);
  if (error == std::errc() && end == text.data() + text.size() && pid > 0) return pid;
  throw UserError(fmt::format("'{}' is not a process id. Give one number, as `pgrep -n NAME` prints it.", text));
}

profile::Profile take_snapshot(const TracedProcess& process, protocol::Verb verb) {
  constexpr int kPatienceS = 600;
  return profile::parse_profile(ask(process, verb, "snapshot", kPatienceS).text,
                                fmt::format("the snapshot of process {}", process.pid));
}

profile::LiveView take_live_view(const TracedProcess& process, const profile::LiveQuery& query) {
  // The answer waits for the names, and a large program's debug information takes long to read.
  constexpr int kPatienceS = 120;
  const server::Reply reply = ask(process, protocol::Verb::top, "watch", kPatienceS, profile::encode(query));
  if (std::optional<profile::LiveView> view = profile::decode_live_view(reply.text)) return std::move(*view);
  throw UserError(fmt::format("the collector of process {} is of another version. Use the tracelens that started it.",
                              process.pid));
}

uint64_t set_paused(const TracedProcess& process, bool paused) {
  constexpr int kPatienceS = 30;
  return ask(process, paused ? protocol::Verb::pause : protocol::Verb::resume, paused ? "pause" : "resume", kPatienceS)
      .count;
}

bool is_paused(const TracedProcess& process) { return ask_whether(process, protocol::Verb::is_paused).value_or(false); }

bool is_ending(const TracedProcess& process) { return ask_whether(process, protocol::Verb::is_ending).value_or(true); }

std::string detach(const TracedProcess& process) {
  constexpr int kPatienceS = 600;
  return ask(process, protocol::Verb::detach, "detach from", kPatienceS).path;
}

std::optional<TracedProcess> find_live_session(int64_t pid, std::string& dead_session) {
  try {
    const TracedProcess process = find_traced_process(pid);
    if (is_known_to_collector(process)) return process;
    // One that is only slow, or is in the process's container, must keep its process.
    if (!platform::is_listening_beside(pid, process.session_name)) dead_session = process.session_name;
  } catch (const NotTraced&) {  // NOLINT(bugprone-empty-catch)
  }
  return std::nullopt;
}

std::optional<TracedProcess> ask_each_collector(TracedProcess process, const std::set<std::string>& session_names) {
  for (const std::string& name : session_names) {
    const uid_t owner = protocol::peer_of(platform::connect_to_collector(name).get()).uid;
    process.session_name = name;
    if ((owner == geteuid() || owner == 0) && is_known_to_collector(process)) return process;
  }
  return std::nullopt;
}

}  // namespace tracelens::launch
