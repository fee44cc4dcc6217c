#include "collector/server/acceptor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>

#include <thread>

#include "base/error.h"
#include "base/read_link.h"
#include "collector/decode/process_state.h"
#include "collector/platform/namespaces.h"
#include "interpose/protocol/sleep.h"
#include "interpose/protocol/socket.h"

namespace tracelens::server {
namespace {

constexpr int kHeartbeatMs = 100;
constexpr uint64_t kHelloPatienceNs = 5'000'000'000;

std::string random_text(size_t length) {
  std::vector<uint8_t> bytes(length / 2);
  platform::fill_randomly(bytes.data(), bytes.size());
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

bool send_welcome(const Descriptor& socket, protocol::Welcome& welcome, std::initializer_list<int> descriptors) {
  std::memcpy(welcome.version, protocol::kVersion, sizeof protocol::kVersion);
  iovec part{&welcome, sizeof welcome};
  protocol::DescriptorMessage message(&part, 1);
  message.attach(descriptors.begin(), descriptors.size());
  return sendmsg(socket.get(), &message.header, MSG_DONTWAIT) == sizeof welcome;
}

void refuse(const Descriptor& socket, std::string reason) {
  protocol::Welcome welcome{};
  if (reason.ends_with('.')) reason.pop_back();
  reason.copy(welcome.refusal, sizeof welcome.refusal - 1);
  send_welcome(socket, welcome, {});
}

protocol::ControlRequest request_in(std::string_view bytes) {
  protocol::ControlRequest request;
  if (bytes.size() >= sizeof request) std::memcpy(&request, bytes.data(), sizeof request);
  return request;
}

// Servers write a title over their arguments, such as "nginx: worker process", and pad it with NULs.
std::vector<std::string> present_command(const platform::ProcessView& view) {
  const std::string line = view.read("cmdline");
  std::string title = line.substr(0, line.find_last_not_of(std::string_view(" \0", 2)) + 1);
  const size_t space = title.find(' ');
  if (title.empty() || title.find('\0') != std::string::npos) return decode::split_texts(line);
  // A program's name can have spaces too.
  const bool is_file =
      faccessat(view.folder.get(), ((title[0] == '/' ? "root" : "cwd/") + title).c_str(), F_OK, 0) == 0 ||
      read_link(view.folder.get(), "exe").ends_with(title.substr(title.rfind('/') + 1).insert(0, "/"));
  if (space == std::string::npos || is_file) return {title};
  std::ranges::replace(title, ' ', '\0');
  if (space > 0 && title[space - 1] == ':') title.erase(space - 1, 1);
  return decode::split_texts(title + '\0');
}

}  // namespace

// The label shows in the process's mappings, which is how `snapshot` finds its collector.
ProcessMemory::ProcessMemory(const std::string& session_name)
    : page(getpagesize()),
      file("tracelens-rings:" + session_name, protocol::ring_offset(protocol::kMaxRings, page) + page),
      first_page(file, 0, page) {
  while (max_rings > 0 && protocol::ring_offset(max_rings, page) + page > file.size) --max_rings;
  if (max_rings < 2) throw UserError("the limit on file size leaves no room for shared memory. Raise `ulimit -f`.");
  header().magic = protocol::kHeaderMagic;
}

Acceptor::Acceptor(const protocol::Settings& settings, const decode::Clock& clock, int64_t starter_pid)
    : settings_(settings),
      clock_(clock),
      name_(random_text(protocol::kNameLength)),
      token_(random_text(protocol::kTokenLength)),
      listener_(platform::listen_for_processes(name_)),
      page_file_("tracelens-session", getpagesize()),
      page_(page_file_, 0, getpagesize()),
      starter_pid_(starter_pid) {
  int ends[2];
  if (pipe(ends) != 0) throw UserError(fmt::format("cannot start the collector: {}.", describe_error(errno)));
  stop_read_ = Descriptor(ends[0]);
  stop_write_ = Descriptor(ends[1]);
}

Acceptor::~Acceptor() {
  stop_write_ = Descriptor();
  thread_.reset();
}

void Acceptor::start(Descriptor starter) {
  connections_.push_back({.peer = {std::move(starter)}, .is_starter = true});
  thread_.emplace([this] { serve(); });
}

void Acceptor::listen_beside(int64_t pid) { other_listener_ = platform::listen_beside(pid, name_); }

void Acceptor::dismiss_newcomers() {
  const std::lock_guard lock(mutex_);
  dismisses_ = true;
}

std::string Acceptor::session_value() const { return fmt::format("{}:{}:{}:{}", getpid(), geteuid(), name_, token_); }

std::vector<AcceptorEvent> Acceptor::take_events() {
  const std::lock_guard lock(mutex_);
  return std::exchange(events_, {});
}

void Acceptor::post(AcceptorEvent event) {
  {
    const std::lock_guard lock(mutex_);
    events_.push_back(std::move(event));
  }
  protocol::ring_doorbell(page());
}

void Acceptor::serve() {
  // Each poll costs a little for every descriptor. Among thousands of processes, most look only for new ones.
  constexpr uint64_t kNsBetweenLooksForEach = 2000;
  constexpr size_t kFew = 64;
  std::vector<pollfd> watched;
  for (uint64_t next_look_ns = 0;; ++page().heartbeat) {
    watched = {{stop_read_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}, {other_listener_.get(), POLLIN, 0}};
    const uint64_t time_ns = clock_.elapsed_ns();
    const bool looks_for_ends = living_.size() <= kFew || time_ns >= next_look_ns;
    bool must_ask = !looks_for_ends;
    if (looks_for_ends) {
      next_look_ns = time_ns + living_.size() * kNsBetweenLooksForEach;
      for (const auto& [pid, handle] : living_) {
        watched.push_back({handle->descriptor(), POLLIN, 0});
        must_ask |= handle->descriptor() < 0;
      }
    }
    for (const Connection& connection : connections_) watched.push_back({connection.peer.socket.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), must_ask ? 10 : kHeartbeatMs);
    if (watched[0].revents != 0) return;

    auto result = watched.begin() + 3;
    const auto has_departed = [&](const auto& entry) {
      const pollfd& state = *result++;
      const bool has_ended = state.fd >= 0 ? state.revents != 0 : entry.second->has_ended();
      if (has_ended) post(Departure{entry.second});
      return has_ended;
    };
    if (looks_for_ends) std::erase_if(living_, has_departed);
    connections_.remove_if([&](Connection& connection) {
      const bool is_done = result++->revents != 0
                               ? receive(connection)
                               : !connection.is_starter && clock_.elapsed_ns() > connection.since_ns + kHelloPatienceNs;
      if (is_done && !connection.is_starter) --connecting_;
      return is_done;
    });
    if (watched[1].revents == 0 && watched[2].revents == 0) continue;
    if (std::optional<platform::Peer> peer =
            platform::accept_peer(watched[1].revents != 0 ? listener_ : other_listener_)) {
      ++connecting_;
      connections_.push_back({std::move(*peer), clock_.elapsed_ns()});
    } else if (errno == EMFILE || errno == ENFILE) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
}

// Returns whether the connection is finished with.
bool Acceptor::receive(Connection& connection) {
  char buffer[16384];
  iovec part{buffer, sizeof buffer};
  protocol::DescriptorMessage message(&part, 1);
  const ssize_t got = recvmsg(connection.peer.socket.get(), &message.header, MSG_DONTWAIT);
  if (got > 0) connection.bytes.append(buffer, got);
  if (got > 0 && message.received(0) >= 0) {
    const auto file = [&](size_t number) { return Descriptor(message.received(number)); };
    connection.view = {file(0), file(1), file(2), file(3)};
  }

  if (connection.is_starter) {
    if (got > 0 && connection.bytes.size() < sizeof(protocol::ControlRequest)) return false;
    post(Request{request_in(connection.bytes), std::make_shared<Descriptor>(std::move(connection.peer.socket)), true});
    return true;
  }
  protocol::Hello hello{};
  if (got <= 0 || connection.bytes.size() < sizeof hello.version + sizeof hello.token) return got <= 0;
  std::memcpy(&hello, connection.bytes.data(), std::min(sizeof hello, connection.bytes.size()));
  if (const std::string_view version(hello.version, strnlen(hello.version, sizeof hello.version));
      version != protocol::kVersion) {
    const std::string reason =
        fmt::format("the collector is version {} and the library is {}. Install both from one release",
                    protocol::kVersion, version);
    refuse(connection.peer.socket, reason);
    if (knows_token(hello)) post(Refusal{connection.peer.pid, reason});
    return true;
  }
  if (connection.bytes.size() < sizeof hello) return false;
  if (hello.text_bytes > protocol::kMaxCommandBytes) return true;
  if (connection.bytes.size() < sizeof hello + hello.text_bytes) return false;
  greet(connection, hello, std::string_view(connection.bytes).substr(sizeof hello, hello.text_bytes));
  return true;
}

bool Acceptor::knows_token(const protocol::Hello& hello) const {
  unsigned difference = 0;
  for (size_t at = 0; at < protocol::kTokenLength; ++at)
    difference |= static_cast<uint8_t>(hello.token[at] ^ token_[at]);
  return difference == 0;
}

void Acceptor::greet(Connection& connection, const protocol::Hello& hello, std::string_view text) {
  if (hello.purpose == protocol::Purpose::control) {
    if (connection.peer.uid != geteuid() && connection.peer.uid != 0) return;
    return post(Request{.message = request_in(text),
                        .socket = std::make_shared<Descriptor>(std::move(connection.peer.socket)),
                        .detail = std::string(text.substr(std::min(text.size(), sizeof(protocol::ControlRequest))))});
  }
  if (!knows_token(hello)) return;
  try {
    admit(connection, hello, text);
  } catch (const UserError& error) {
    refuse(connection.peer.socket, error.what());
    post(Refusal{connection.peer.pid, error.what()});
  }
}

void Acceptor::admit(Connection& connection, const protocol::Hello& hello, std::string_view command) {
  Arrival arrival{
      .entry = next_entry_, .pid = connection.peer.pid, .own_pid = hello.pid, .time_ns = clock_.elapsed_ns()};
  arrival.memory = std::make_unique<ProcessMemory>(name_);
  arrival.memory->header().paused = paused_ ? 1 : 0;
  // The process waits for our answer, so its pid is still its own.
  Handle& handle = living_[connection.peer.pid];
  arrival.by_exec = handle && !handle->has_ended();
  if (handle && !arrival.by_exec) post(Departure{handle});
  if (!arrival.by_exec) handle = std::make_shared<platform::ProcessHandle>(connection.peer.pid);
  arrival.handle = handle;
  connection.view.pid = connection.peer.pid;
  connection.view.open_missing();
  arrival.parent_pid = connection.view.parent_pid();
  if (hello.purpose == protocol::Purpose::forked && hello.forked_from < next_entry_)
    arrival.forked_from = hello.forked_from;
  arrival.command = command.empty() ? present_command(connection.view) : decode::split_texts(std::string(command));
  arrival.has_older_blocks = hello.has_older_blocks || (settings_.waits && arrival.memory->header().paused != 0);
  arrival.view = std::move(connection.view);

  // Among the events first: the process may end as soon as it has its answer.
  protocol::Welcome welcome{{}, next_entry_++, arrival.memory->max_rings, {}, settings_};
  welcome.settings.prints_failure = arrival.pid == starter_pid_;
  // `run` tells the first process's status, as a traced parent does its children's.
  welcome.settings.needs_crash_reports =
      arrival.pid == 1 || (arrival.pid == starter_pid_ && !platform::tells_status_of_any_process());
  const std::lock_guard lock(mutex_);
  arrival.memory->header().closed = dismisses_ ? 1 : 0;
  const ProcessMemory& memory =
      *(dismisses_ ? arrival : std::get<Arrival>(events_.emplace_back(std::move(arrival)))).memory;
  if (!send_welcome(connection.peer.socket, welcome, {page_file_.descriptor.get(), memory.file.descriptor.get()})) {
    memory.header().abandoned = protocol::Abandoned::no_collector;
  }
}

}  // namespace tracelens::server
