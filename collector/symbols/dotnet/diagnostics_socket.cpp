#include "collector/symbols/dotnet/diagnostics_socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>

#include "collector/symbols/dotnet/gc_events.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr std::string_view kMagic{"DOTNET_IPC_V1\0", 14};
constexpr size_t kHeaderSize = 20;
constexpr uint8_t kEventPipeCommands = 2;
constexpr uint8_t kStopTracing = 1;
constexpr uint8_t kCollectTracing2 = 3;
constexpr uint32_t kNettrace = 1;

template <class Number>
void append(std::string& message, Number number) {
  message.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// Empty if the runtime refuses, or takes too long.
std::string await_reply(const Descriptor& connection, const std::function<void()>& meanwhile) {
  constexpr int kPauseMs = 5;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  std::array<char, DiagnosticsSocket::kReplySize> reply;
  for (size_t done = 0; connection && std::chrono::steady_clock::now() < deadline; meanwhile()) {
    pollfd waiting{.fd = connection.get(), .events = POLLIN};
    poll(&waiting, 1, kPauseMs);
    const ssize_t got = recv(connection.get(), reply.data() + done, reply.size() - done, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) break;
    done += std::max<ssize_t>(got, 0);
    if (done == reply.size()) return {reply.data(), done};
  }
  return {};
}

std::string socket_folder(const ProcessInfo& process) {
  const std::string folder = process.variable("TMPDIR").value_or("");
  return process.absolute(folder.empty() ? "/tmp" : folder);
}

std::optional<std::string> find_obstacle(const ProcessInfo& process, const std::string& folder,
                                         const std::string& path) {
  for (const char* setting : {"EnableDiagnostics", "EnableDiagnostics_IPC"}) {
    for (const char* prefix : {"DOTNET_", "COMPlus_"}) {
      const std::string name = std::string(prefix) + setting;
      const std::optional<std::string> value = process.variable(name);
      if (value == "0") return fmt::format("{}=0 turns the runtime's diagnostics off. Unset it to get them", name);
      if (value) break;
    }
  }
  if (access(folder.c_str(), W_OK) != 0) {
    return fmt::format("the runtime cannot make its diagnostics socket in {}. Set TMPDIR to a writable folder", folder);
  }
  if (path.size() >= sizeof sockaddr_un::sun_path) {
    return "the path of the runtime's diagnostics socket is too long. Set TMPDIR to a shorter one";
  }
  return std::nullopt;
}

}  // namespace

DiagnosticsSocket::DiagnosticsSocket(const ProcessInfo& process, int64_t own_pid)
    : process_(process),
      folder_(socket_folder(process)),
      path_(fmt::format("{}/dotnet-diagnostic-{}-{}-socket", folder_, own_pid, process.start_stamp())),
      obstacle_(find_obstacle(process, folder_, path_)) {}

Descriptor DiagnosticsSocket::send(uint8_t command_set, uint8_t command, std::string_view body) const {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path_.size() >= sizeof address.sun_path) return {};
  path_.copy(address.sun_path, path_.size());
  std::string request(kMagic);
  append(request, static_cast<uint16_t>(kHeaderSize + body.size()));
  append(request, command_set);
  append(request, command);
  append(request, uint16_t{0});
  request += body;

  Descriptor connection(socket(AF_UNIX, SOCK_STREAM, 0));
  const int number = connection.get();
  const bool is_sent = connection && fcntl(number, F_SETFD, FD_CLOEXEC) == 0 &&
                       fcntl(number, F_SETFL, O_NONBLOCK) == 0 &&
                       connect(number, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
                       process_.is_peer_of(number) &&
                       ::send(number, request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request);
  return is_sent ? std::move(connection) : Descriptor();
}

Descriptor DiagnosticsSocket::subscribe(uint64_t keywords, uint32_t level, uint32_t buffer_megabytes) const {
  std::string body;
  append(body, buffer_megabytes);
  append(body, kNettrace);
  append(body, false);  // No list of all methods at the end, which would slow the program's exit.
  append(body, uint32_t{1});
  append(body, keywords);
  append(body, level);
  append(body, static_cast<uint32_t>(kRuntimeProvider.size() + 1));
  for (char letter : kRuntimeProvider) append(body, static_cast<char16_t>(letter));
  append(body, u'\0');
  append(body, uint32_t{0});  // No filter.
  return send(kEventPipeCommands, kCollectTracing2, body);
}

// The runtime collects while it starts a session with this keyword, and answers afterwards. The session is ended at
// once: for as long as it lasts, the start or end of any other session would cause another collection.
bool DiagnosticsSocket::collect_garbage(const std::function<void()>& meanwhile) const {
  const Descriptor session = subscribe(GcEvents::kHeapCollectKeyword, GcEvents::kInformationLevel, 1);
  const std::string consent = await_reply(session, meanwhile);
  if (consent.empty()) return false;
  await_reply(send(kEventPipeCommands, kStopTracing, consent.substr(kHeaderSize)), meanwhile);
  return true;
}

}  // namespace tracelens::jit::dotnet
