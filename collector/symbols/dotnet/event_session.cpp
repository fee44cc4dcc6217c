#include "collector/symbols/dotnet/event_session.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace tracelens::jit::dotnet {
namespace {

using namespace std::chrono_literals;

// The runtime listens within milliseconds of being loaded, or never: DOTNET_EnableDiagnostics=0.
constexpr auto kFirstPause = 500us;
constexpr auto kLastPause = 2s;

constexpr std::string_view kMagic{"DOTNET_IPC_V1\0", 14};
constexpr size_t kHeaderSize = 20;
constexpr size_t kReplySize = kHeaderSize + 8;  // A refusal is shorter, and the runtime then hangs up.
constexpr uint8_t kEventPipeCommands = 2;
constexpr uint8_t kCollectTracing2 = 3;
// A limit: the runtime allocates as it needs, but at least 100 KB for each thread that has an event.
constexpr uint32_t kBufferMegabytes = 256;
constexpr uint32_t kNettrace = 1;

template <class Number>
void append(std::string& message, Number number) {
  message.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::string subscription() {
  std::string body;
  append(body, kBufferMegabytes);
  append(body, kNettrace);
  append(body, false);  // No list of all methods at the end, which would slow the program's exit.
  append(body, uint32_t{1});
  append(body, GcEvents::kGcKeyword);
  append(body, GcEvents::kVerboseLevel);
  append(body, static_cast<uint32_t>(GcEvents::kProvider.size() + 1));
  for (char letter : GcEvents::kProvider) append(body, static_cast<char16_t>(letter));
  append(body, u'\0');
  append(body, uint32_t{0});  // No filter.

  std::string message(kMagic);
  append(message, static_cast<uint16_t>(kHeaderSize + body.size()));
  append(message, kEventPipeCommands);
  append(message, kCollectTracing2);
  append(message, uint16_t{0});
  return message + body;
}

// Returns the socket, or -1.
int subscribe(const ProcessInfo& process, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return -1;
  path.copy(address.sun_path, path.size());
  int connection = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connection < 0) return -1;
  std::string request = subscription();
  if (fcntl(connection, F_SETFD, FD_CLOEXEC) == 0 && fcntl(connection, F_SETFL, O_NONBLOCK) == 0 &&
      connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      process.is_peer_of(connection) &&
      send(connection, request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request)) {
    return connection;
  }
  close(connection);
  return -1;
}

}  // namespace

EventSession::EventSession(const ProcessInfo& process, int64_t own_pid)
    : process_(process),
      reply_left_(kReplySize),
      reader_([this](const Event& event) { events_.add(event); }),
      thread_(&EventSession::run, this, own_pid) {}

EventSession::~EventSession() {
  {
    std::lock_guard lock(mutex_);
    stopping_ = true;
    if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
  }
  stop_requested_.notify_one();
  thread_.join();
  if (socket_ >= 0) close(socket_);
}

void EventSession::run(int64_t own_pid) {
  std::string folder = process_.variable("TMPDIR").value_or("");
  std::string path = fmt::format("{}/dotnet-diagnostic-{}-{}-socket", folder.empty() ? "/tmp" : folder, own_pid,
                                 process_.start_stamp());
  for (bool open = connect_when_listening(path); open;) {
    pollfd waiting{.fd = socket_, .events = POLLIN};
    poll(&waiting, 1, -1);
    std::lock_guard lock(mutex_);
    open = read_available();
  }
}

bool EventSession::connect_when_listening(const std::string& path) {
  std::unique_lock lock(mutex_);
  for (auto pause = kFirstPause; pause < kLastPause && !stopping_; pause += pause / 8) {
    socket_ = subscribe(process_, path);
    if (socket_ >= 0) return true;
    stop_requested_.wait_for(lock, pause);
  }
  return false;
}

bool EventSession::read_available() {
  std::array<char, 16384> buffer;
  for (;;) {
    ssize_t got = recv(socket_, buffer.data(), buffer.size(), 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return true;
    std::string_view bytes(buffer.data(), std::max<ssize_t>(got, 0));
    size_t reply = std::min(reply_left_, bytes.size());
    reply_left_ -= reply;
    if (got <= 0 || !reader_.feed(bytes.substr(reply))) break;
  }
  shutdown(socket_, SHUT_RDWR);  // The runtime must never be left waiting for a reader.
  return false;
}

RuntimeUpdate EventSession::take_news() {
  std::lock_guard lock(mutex_);
  RuntimeUpdate news = events_.take_news(socket_ >= 0 && !read_available());
  news.has_gap = reader_.has_gap();
  return news;
}

}  // namespace tracelens::jit::dotnet
