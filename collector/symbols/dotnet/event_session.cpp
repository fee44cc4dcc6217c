#include "collector/symbols/dotnet/event_session.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "collector/profile/notices.h"

namespace tracelens::jit::dotnet {
namespace {

using namespace std::chrono_literals;

// The runtime usually listens within milliseconds of being loaded, but a host may start it much later.
constexpr auto kFirstPause = 500us;
constexpr std::chrono::microseconds kLongestPause = 2s;
constexpr std::chrono::microseconds kPauseAfterStart = 50ms;
constexpr int kTriesAfterStart = 40;

constexpr uint64_t kEndedThreadsAllowed = 2000;
constexpr auto kTimeForAnotherThread = 10s;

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

std::string socket_folder(const ProcessInfo& process) {
  const std::string folder = process.variable("TMPDIR").value_or("");
  return folder.empty() ? "/tmp" : process.absolute(folder);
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

EventSession::EventSession(const ProcessInfo& process, const LoadedFiles& files, int64_t own_pid)
    : process_(process),
      folder_(socket_folder(process)),
      path_(fmt::format("{}/dotnet-diagnostic-{}-{}-socket", folder_, own_pid, process.start_stamp())),
      obstacle_(find_obstacle(process, folder_, path_)),
      reply_left_(kReplySize),
      type_names_(process, files),
      reader_([this](const Event& event) { events_.add(event); }),
      thread_(&EventSession::run, this) {}

EventSession::~EventSession() {
  {
    std::lock_guard lock(mutex_);
    stopping_ = true;
    if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
  }
  wake_.notify_one();
  thread_.join();
  if (socket_ >= 0) close(socket_);
}

void EventSession::runtime_started() {
  std::lock_guard lock(mutex_);
  has_runtime_started_ = true;
  wake_.notify_one();
}

void EventSession::run() {
  for (bool open = connect_when_listening(); open;) {
    pollfd waiting{.fd = socket_, .events = POLLIN};
    poll(&waiting, 1, -1);
    std::lock_guard lock(mutex_);
    open = read_available();
  }
}

bool EventSession::connect_when_listening() {
  std::unique_lock lock(mutex_);
  int tries_left = kTriesAfterStart;
  for (std::chrono::microseconds pause = kFirstPause; tries_left > 0 && !stopping_; pause += pause / 8) {
    socket_ = subscribe(process_, path_);
    if (socket_ >= 0) return true;
    if (has_runtime_started_) --tries_left;
    pause = std::min(pause, kLongestPause);
    wake_.wait_for(lock, has_runtime_started_ ? kPauseAfterStart : pause);
  }
  // A short program can be gone before the first try, and then no setting is to blame.
  has_given_up_ = !process_.start_stamp().empty();
  return false;
}

// Up to .NET 10, the runtime loses 600 bytes for each thread that has sent an event and ended. Only the end of the
// session stops that. The allowance grows with time, to leave room for what a thread pool retires.
bool EventSession::costs_too_much() const {
  return reader_.ended_threads() > kEndedThreadsAllowed + (Clock::now() - created_) / kTimeForAnotherThread;
}

bool EventSession::read_available() {
  std::array<char, 16384> buffer;
  while (!left_at_) {
    ssize_t got = recv(socket_, buffer.data(), buffer.size(), 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return true;
    std::string_view bytes(buffer.data(), std::max<ssize_t>(got, 0));
    size_t reply = std::min(reply_left_, bytes.size());
    reply_left_ -= reply;
    if (got <= 0 || !reader_.feed(bytes.substr(reply))) break;
    if (costs_too_much()) left_at_ = Clock::now();
  }
  shutdown(socket_, SHUT_RDWR);  // The runtime must never be left waiting for a reader.
  return false;
}

std::optional<std::string> EventSession::why_no_figures() const {
  if (left_at_) {
    return fmt::format(
        "the GC heap's size and the managed allocations are unknown after the first {:.1f} s: {} threads had ended, "
        "and the runtime loses memory for each one that reports them. Reuse threads to keep these figures",
        std::chrono::duration<double>(*left_at_ - created_).count(), reader_.ended_threads());
  }
  if (socket_ >= 0 || !has_runtime_started_ || !(obstacle_ || has_given_up_)) return std::nullopt;
  return "the GC heap's size and the managed allocations are unknown: " +
         obstacle_.value_or(fmt::format("the runtime does not listen in {}. Turn its diagnostics on", folder_));
}

RuntimeUpdate EventSession::take_news() {
  std::lock_guard lock(mutex_);
  RuntimeUpdate news = events_.take_news(socket_ >= 0 && !read_available());
  for (ManagedSample& sample : news.samples) sample.type = type_names_.qualify(sample.type_handle, sample.type);
  news.has_gap = reader_.has_gap();
  // A timeline has 0 where it has no figure.
  if (left_at_ && has_given_notice_) news.gc_heap_bytes = 0;
  if (std::optional<std::string> text = why_no_figures(); text && !std::exchange(has_given_notice_, true)) {
    news.notices.push_back({profile::notice::kGcFigures, std::move(*text)});
  }
  return news;
}

}  // namespace tracelens::jit::dotnet
