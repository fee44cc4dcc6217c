#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "collector/os/os.h"
#include "collector/profile/error.h"
#include "interpose/wire/socket.h"

namespace tracelens::os {
namespace {

[[noreturn]] void fail(const char* what) {
  throw UserError(fmt::format("cannot {}: {}.", what, describe_error(errno)));
}

// A limit binds a group's descendants too.
uint64_t lowest_limit(const std::string& root, std::filesystem::path group, const char* file) {
  uint64_t lowest = UINT64_MAX;
  for (;; group = group.parent_path()) {
    if (uint64_t limit = 0; std::ifstream(root + group.string() + file) >> limit) lowest = std::min(lowest, limit);
    if (!group.has_relative_path()) return lowest;
  }
}

}  // namespace

std::string own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

void fill_randomly(void* bytes, size_t count) {
  if (getentropy(bytes, count) != 0) fail("get random bytes");
}

bool counter_is_reliable() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  return source == "tsc" || source == "arch_sys_counter";
}

uint64_t memory_limit() {
  uint64_t limit = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (line.starts_with("0::")) limit = std::min(limit, lowest_limit("/sys/fs/cgroup", group, "/memory.max"));
    if (line.find(":memory:") != std::string::npos) {
      limit = std::min(limit, lowest_limit("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
    }
  }
  return limit;
}

void detach_from_parent() {
  closefrom(STDERR_FILENO + 1);
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

SharedFile::SharedFile(const std::string& label, size_t bytes)
    : descriptor(memfd_create(label.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING)), size(bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  size = std::min<size_t>(size, limit.rlim_cur);
  if (!descriptor || fchmod(descriptor.get(), 0600) != 0 ||
      ftruncate(descriptor.get(), static_cast<off_t>(size)) != 0) {
    fail("create shared memory");
  }
  fcntl(descriptor.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
}

Mapping::Mapping(const SharedFile& file, size_t offset, size_t bytes) : bytes_(bytes) {
  if (offset + bytes > file.size)
    throw UserError("cannot create shared memory: the limit on file size is too low. Raise `ulimit -f`.");
  start_ = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor.get(), static_cast<off_t>(offset));
  if (start_ == MAP_FAILED) fail("map shared memory");
}

Mapping::~Mapping() { munmap(start_, bytes_); }

Descriptor listen_for_processes(const std::string& name) {
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const wire::SocketAddress address(name.c_str());
  if (!listener || bind(listener.get(), reinterpret_cast<const sockaddr*>(&address.value), address.length) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    fail("create the collector's socket");
  }
  return listener;
}

Descriptor connect_to_collector(const std::string& name) {
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const wire::SocketAddress address(name.c_str());
  const bool connected =
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&address.value), address.length) == 0;
  return connected ? std::move(connection) : Descriptor();
}

std::optional<Peer> accept_peer(const Descriptor& listener) {
  Descriptor connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t length = sizeof peer;
  if (!connection || getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0) return std::nullopt;
  return Peer{std::move(connection), peer.pid, peer.uid};
}

}  // namespace tracelens::os
