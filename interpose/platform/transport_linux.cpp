#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "interpose/platform/platform.h"
#include "interpose/platform/transport.h"
#include "interpose/protocol/socket.h"

namespace tracelens::platform {
namespace {

class Descriptor {
 public:
  explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    const ErrnoKeeper keeper;
    if (number_ >= 0) syscall(SYS_close, number_);
  }
  operator int() const { return number_; }

 private:
  int number_;
};

long open_for_reading(const char* path) { return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC); }

// A child that sends no SIGCHLD when it ends, and that only a wait with __WALL can see.
// A debugger would take it for a thread, and follow it into the collector.
long fork_silently() {
  const long child = syscall(SYS_clone, long{CLONE_UNTRACED}, 0L, 0L, 0L, 0L);
  // qemu-user makes only the usual kind.
  return child < 0 && errno == EINVAL ? syscall(SYS_clone, long{SIGCHLD}, 0L, 0L, 0L, 0L) : child;
}

void close_from(unsigned first) {
  constexpr long kCloseRange = 436;
  if (syscall(kCloseRange, first, ~0U, 0) == 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t number = first; number < limit.rlim_cur && number < 65536; ++number) syscall(SYS_close, number);
}

[[noreturn]] void become_collectors_parent(int channel, char* const* arguments, char* const* environment, bool stay) {
  syscall(SYS_setsid);
  channel == 0 ? syscall(SYS_fcntl, 0, F_SETFD, 0) : syscall(SYS_dup3, channel, 0, 0);
  close_from(1);
  const long collector = fork_silently();
  if (collector == 0) syscall(SYS_execve, arguments[0], arguments, environment);
  if (collector <= 0) {
    const char failure[] = {'\0', static_cast<char>(errno), '\n'};
    syscall(SYS_write, 0, failure, sizeof failure);
  } else if (stay) {
    syscall(SYS_close, 0);
    syscall(SYS_wait4, collector, nullptr, __WALL, nullptr);
  }
  for (;;) syscall(SYS_exit_group, 0);
}

bool is_readable_within(int descriptor, long milliseconds) {
  pollfd wanted{descriptor, POLLIN, 0};
  timespec timeout{milliseconds / 1000, milliseconds % 1000 * 1'000'000};
  long ready = 0;
  do {
    ready = syscall(SYS_ppoll, &wanted, 1, &timeout, nullptr, 8);
  } while (ready < 0 && errno == EINTR);
  return ready != 0;
}

// The collector's state as one letter, or '?' if it cannot be seen from here.
char state_of(const CollectorAddress& collector) {
  char text[64] = {};
  snprintf(text, sizeof text, "/proc/%d/stat", collector.pid);
  const Descriptor file(open_for_reading(text));
  constexpr char kName[] = "(tracelens) ";
  const char* name = syscall(SYS_read, int{file}, text, sizeof text - 1) > 0 ? strstr(text, kName) : nullptr;
  return name != nullptr ? name[sizeof kName - 1] : '?';
}

bool await_welcome(int socket, const CollectorAddress& collector) {
  constexpr long kStepMs = 50;
  for (long waited = 0; !is_readable_within(socket, kStepMs); waited += kStepMs) {
    const char state = state_of(collector);
    if (state == 'T' || state == 't' || waited > (state == '?' ? 2500 : 20000)) return false;
  }
  return true;
}

int send_hello(int socket, const protocol::Hello& hello, std::string_view command) {
  // With these the collector can look at the process's memory, though it has no right to trace it.
  const Descriptor folder(open_for_reading("/proc/self"));
  const Descriptor memory(open_for_reading("/proc/self/mem"));
  const int descriptors[] = {folder, memory};
  iovec parts[] = {{const_cast<protocol::Hello*>(&hello), sizeof hello},
                   {const_cast<char*>(command.data()), command.size()}};
  protocol::DescriptorMessage message(parts, 2);
  message.attach(descriptors, folder < 0 ? 0 : memory < 0 ? 1 : 2);
  return syscall(SYS_sendmsg, socket, &message.header, MSG_NOSIGNAL) < 0 ? errno : 0;
}

void* map_shared(int descriptor, size_t bytes) {
  const long start = syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0L);
  return start == -1 ? nullptr : reinterpret_cast<void*>(start);
}

}  // namespace

int start_collector(char* const* arguments, char* const* environment, char* line, size_t capacity) {
  int ends[2];
  if (syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return errno;
  const Descriptor channel(ends[0]);
  {
    const Descriptor far_end(ends[1]);
    // An orphan would come back to such a process as an ordinary child, so the collector keeps a parent of its own.
    int reaps_orphans = 0;
    syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &reaps_orphans);
    const bool stay = reaps_orphans != 0 || process_id() == 1;
    const SignalsBlocked blocked;
    const long parent = fork_silently();
    if (parent == 0) become_collectors_parent(far_end, arguments, environment, stay);
    if (parent < 0) return errno;
    if (!stay) syscall(SYS_wait4, parent, nullptr, __WALL, nullptr);
  }
  for (size_t length = 0; length == 0 || line[length - 1] != '\n';) {
    if (!is_readable_within(channel, 20000)) return ETIMEDOUT;
    const long got = syscall(SYS_read, int{channel}, line + length, capacity - length);
    if (got <= 0) return EPROTO;
    length += got;
    if (length == capacity) line[length - 1] = '\n';
  }
  if (line[0] == '\0') return static_cast<unsigned char>(line[1]);
  *static_cast<char*>(memchr(line, '\n', capacity)) = '\0';
  return 0;
}

bool collector_is_running(const CollectorAddress& collector) { return strchr("RSD", state_of(collector)) != nullptr; }

int SharedMemory::join(const CollectorAddress& collector, const protocol::Hello& hello, std::string_view command,
                       protocol::Welcome& welcome) {
  const Descriptor socket(syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (socket < 0) return errno;
  const timeval patience{2, 500'000};
  syscall(SYS_setsockopt, int{socket}, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const protocol::SocketAddress address(collector.name);
  const SignalsBlocked blocked;
  if (syscall(SYS_connect, int{socket}, &address.value, address.length) != 0) return ECONNREFUSED;

  // Anyone may take the name once the collector has gone. In a user namespace its user has another number.
  ucred peer{};
  socklen_t length = sizeof peer;
  syscall(SYS_getsockopt, int{socket}, SOL_SOCKET, SO_PEERCRED, &peer, &length);
  const bool is_ours = peer.uid == collector.uid || peer.uid == syscall(SYS_geteuid) || peer.pid == collector.pid;
  if (!is_ours || send_hello(socket, hello, command) != 0) return ECONNREFUSED;
  // Yama would otherwise keep it from seeing which call a thread waits in, and so from letting that call go on.
  if (peer.pid > 0) syscall(SYS_prctl, PR_SET_PTRACER, long{peer.pid}, 0L, 0L, 0L);
  if (!await_welcome(socket, collector)) return ETIMEDOUT;

  iovec part{&welcome, sizeof welcome};
  protocol::DescriptorMessage message(&part, 1);
  const long got = syscall(SYS_recvmsg, int{socket}, &message.header, MSG_CMSG_CLOEXEC | MSG_WAITALL);
  const Descriptor session(got > 0 ? message.received(0) : -1);
  const Descriptor rings(got > 0 ? message.received(1) : -1);
  if (got > 0 && welcome.refusal[0] != '\0') return EPROTO;
  if (got != sizeof welcome) return ECONNREFUSED;
  if (rings < 0) return EMFILE;

  session_ = static_cast<protocol::SessionPage*>(map_shared(session, page_size()));
  header_ = static_cast<protocol::ProcessHeader*>(map_shared(rings, 2 * page_size()));
  if (session_ == nullptr || header_ == nullptr) return ENOMEM;
  next_ = reinterpret_cast<char*>(header_) + page_size();
  return 0;
}

void SharedMemory::leave() {
  // A signal handler may have forked in the middle of a hook that goes on to read these two.
  replace_with_zeros(session_, page_size());
  replace_with_zeros(header_, page_size());
  unmap(next_, page_size());
}

// The first page of the next ring is always mapped, and growing that mapping needs no descriptor.
void* SharedMemory::map_next_ring(size_t bytes) {
  const long start = syscall(SYS_mremap, next_, page_size(), bytes + page_size(), MREMAP_MAYMOVE);
  if (start == -1) return nullptr;
  next_ = reinterpret_cast<char*>(start) + bytes;
  return reinterpret_cast<void*>(start);
}

}  // namespace tracelens::platform
