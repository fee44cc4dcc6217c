// The transport for a system without clone, mremap or /proc.
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "interpose/platform/platform.h"
#include "interpose/platform/transport.h"
#include "interpose/protocol/socket.h"

namespace tracelens::platform {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number >= 0) fcntl(number, F_SETFD, FD_CLOEXEC);
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    const ErrnoKeeper keeper;
    if (number_ >= 0) close(number_);
  }
  operator int() const { return number_; }

 private:
  int number_;
};

// With signals blocked.
bool is_readable_within(int descriptor, int milliseconds) {
  pollfd wanted{descriptor, POLLIN, 0};
  return poll(&wanted, 1, milliseconds) > 0;
}

// A shell leaves the collector behind as an orphan. A fork of our own would run the program's handlers.
int spawn_orphan(int channel, char* const* arguments, char* const* environment) {
  constexpr size_t kMostWords = 16;
  const char* words[kMostWords] = {"sh", "-c", "exec 3<&0; \"$@\" <&3 3<&- >&- 2>&- &", "sh"};
  for (size_t count = 4; *arguments != nullptr && count + 1 < kMostWords;) words[count++] = *arguments++;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  pid_t shell = 0;
  const int error = posix_spawn(&shell, "/bin/sh", &actions, &attributes, const_cast<char**>(words), environment);
  if (error == 0) waitpid(shell, nullptr, 0);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

void* map_shared(int descriptor, size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  return start == MAP_FAILED ? nullptr : start;
}

}  // namespace

int start_collector(char* const* arguments, char* const* environment, protocol::Greeting& greeting) {
  const SignalsBlocked blocked;
  int ends[2];
  if (access(arguments[0], X_OK) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return errno;
  const Descriptor channel(ends[0]);
  if (const int error = spawn_orphan(Descriptor(ends[1]), arguments, environment); error != 0) return error;
  auto* bytes = reinterpret_cast<char*>(&greeting);
  for (size_t length = 0; length < sizeof greeting;) {
    if (!is_readable_within(channel, 20000)) return ETIMEDOUT;
    const long got = read(channel, bytes + length, sizeof greeting - length);
    if (got <= 0) return EPROTO;
    length += got;
  }
  return greeting.kind == protocol::Greeting::Kind::not_started ? greeting.error : 0;
}

// POSIX cannot tell a stopped process from a slow one.
bool collector_is_running(const CollectorAddress& /*collector*/) { return false; }

bool collector_is_stopped(const CollectorAddress& /*collector*/) { return false; }

// tracelens.h does nothing on these systems.
int send_control_request(int /*socket*/, const CollectorAddress& /*collector*/,
                         const protocol::ControlRequest& /*request*/) {
  return ENOSYS;
}

int SharedMemory::join(const CollectorAddress& collector, const protocol::Hello& hello, std::string_view command,
                       protocol::Welcome& welcome) {
  const SignalsBlocked blocked;
  const Descriptor link(socket(AF_UNIX, SOCK_STREAM, 0));
  if (link < 0) return errno;
  const timeval patience{2, 500'000};
  setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const protocol::SocketAddress address(collector.name, protocol::SocketAddress::Place::file);
  // Anyone may take the name once the collector has gone.
  if (connect(link, reinterpret_cast<const sockaddr*>(&address.value), address.length) != 0 ||
      protocol::peer_of(link).uid != collector.uid || send(link, &hello, sizeof hello, MSG_NOSIGNAL) < 0) {
    return ECONNREFUSED;
  }
  // If this fails, there may be a refusal to read.
  send(link, command.data(), command.size(), MSG_NOSIGNAL);
  if (!is_readable_within(link, 2500)) return ETIMEDOUT;

  iovec part{&welcome, sizeof welcome};
  protocol::DescriptorMessage message(&part, 1);
  const ssize_t got = recvmsg(link, &message.header, MSG_WAITALL);
  const Descriptor session(got > 0 ? message.received(0) : -1);
  const Descriptor rings(got > 0 ? message.received(1) : -1);
  if (got > 0 && welcome.refusal[0] != '\0') return EPROTO;
  if (got != sizeof welcome) return ECONNREFUSED;
  if (rings < 0) return EMFILE;

  // A mapping cannot grow, so every ring takes its address space now.
  const size_t bytes = protocol::ring_offset(welcome.max_rings, page_size());
  session_ = static_cast<protocol::SessionPage*>(map_shared(session, page_size()));
  header_ = static_cast<protocol::ProcessHeader*>(map_shared(rings, bytes));
  if (session_ == nullptr || header_ == nullptr) return ENOMEM;
  next_ = reinterpret_cast<char*>(header_) + page_size();
  end_ = reinterpret_cast<char*>(header_) + bytes;
  return 0;
}

void SharedMemory::leave() {
  // A signal handler may have forked in the middle of a hook that goes on to read these two.
  replace_with_zeros(session_, page_size());
  replace_with_zeros(header_, page_size());
  unmap(next_, end_ - next_);
}

void* SharedMemory::map_next_rings(size_t bytes) {
  next_ += bytes;
  return next_ - bytes;
}

}  // namespace tracelens::platform
