#include "collector/symbols/dotnet/event_session.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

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

// A limit: the runtime allocates as it needs, but at least 100 KB for each thread that has an event.
constexpr uint32_t kBufferMegabytes = 256;

// The collector has the variables of the run, which a process may have dropped.
bool are_events_turned_off(const ProcessInfo& process) {
  constexpr char kSwitch[] = "TRACELENS_NO_GC_EVENTS";
  const char* of_run = std::getenv(kSwitch);
  const std::string value = process.variable(kSwitch).value_or(of_run != nullptr ? of_run : "");
  return !value.empty() && value != "0";
}

}  // namespace

EventSession::EventSession(const ProcessInfo& process, const LoadedFiles& files, const DiagnosticsSocket& runtime)
    : process_(process),
      runtime_(runtime),
      is_wanted_(!are_events_turned_off(process)),
      type_names_(process, files),
      reader_([this](const Event& event) { events_.add(event); }),
      thread_(&EventSession::run, this) {}

EventSession::~EventSession() {
  {
    std::lock_guard lock(mutex_);
    stopping_ = true;
    if (socket_) shutdown(socket_.get(), SHUT_RDWR);
  }
  wake_.notify_one();
  thread_.join();
}

void EventSession::runtime_started() {
  std::lock_guard lock(mutex_);
  has_runtime_started_ = true;
  if (is_wanted_) subscribe();
  wake_.notify_one();
}

void EventSession::run() {
  for (bool open = is_wanted_ && connect_when_listening(); open;) {
    pollfd waiting{.fd = socket_.get(), .events = POLLIN};
    poll(&waiting, 1, -1);
    std::lock_guard lock(mutex_);
    open = read_available();
  }
}

bool EventSession::subscribe() {
  if (!socket_) socket_ = runtime_.subscribe(GcEvents::kGcKeyword, GcEvents::kVerboseLevel, kBufferMegabytes);
  return static_cast<bool>(socket_);
}

bool EventSession::connect_when_listening() {
  std::unique_lock lock(mutex_);
  int tries_left = kTriesAfterStart;
  for (std::chrono::microseconds pause = kFirstPause; tries_left > 0 && !stopping_; pause += pause / 8) {
    if (subscribe()) return true;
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
    ssize_t got = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return true;
    std::string_view bytes(buffer.data(), std::max<ssize_t>(got, 0));
    size_t reply = std::min(reply_left_, bytes.size());
    reply_left_ -= reply;
    if (got <= 0 || !reader_.feed(bytes.substr(reply))) break;
    if (costs_too_much()) left_at_ = Clock::now();
  }
  shutdown(socket_.get(), SHUT_RDWR);  // The runtime must never be left waiting for a reader.
  has_ended_ = true;
  return false;
}

std::optional<std::string> EventSession::why_no_figures() const {
  if (left_at_) {
    return fmt::format(
        "the GC heap's size and the managed allocations are unknown after the first {:.1f} s: {} threads had ended, "
        "and the runtime loses memory for each one that reports them. Reuse threads to keep these figures",
        std::chrono::duration<double>(*left_at_ - created_).count(), reader_.ended_threads());
  }
  const std::optional<std::string> obstacle = is_wanted_ ? runtime_.obstacle() : "the run was made with --no-gc-events";
  if (socket_ || !has_runtime_started_ || !(obstacle || has_given_up_)) return std::nullopt;
  return "the GC heap's size and the managed allocations are unknown: " +
         obstacle.value_or(
             fmt::format("the runtime does not listen in {}. Turn its diagnostics on", runtime_.folder()));
}

bool EventSession::awaits_events_from(uint64_t time_ns) {
  std::lock_guard lock(mutex_);
  return socket_ && !has_ended_ && events_.complete_until() < time_ns;
}

RuntimeUpdate EventSession::take_news() {
  std::lock_guard lock(mutex_);
  RuntimeUpdate news = events_.take_news(socket_ && !read_available());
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
