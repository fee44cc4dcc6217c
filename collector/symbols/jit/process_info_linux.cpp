#include "collector/symbols/jit/process_info.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/read_link.h"
#include "collector/platform/stat_linux.h"

namespace tracelens::jit {
namespace {

std::string read_entry(int folder, const char* name) {
  std::string text;
  int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  std::array<char, 16384> buffer;
  for (ssize_t got = 0; (got = read(file, buffer.data(), buffer.size())) > 0;) text.append(buffer.data(), got);
  close(file);
  return text;
}

std::string_view take_until(std::string_view& text, char separator) {
  std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

uint64_t number(std::string_view digits, int base) {
  uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return value;
}

}  // namespace

ProcessInfo::ProcessInfo(int64_t pid, int memory)
    : pid_(pid),
      handle_(open(("/proc/" + std::to_string(pid)).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      memory_(memory >= 0 ? fcntl(memory, F_DUPFD_CLOEXEC, 0) : openat(handle_, "mem", O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (fstat(handle_, &status) == 0) user_ = status.st_uid;
  const std::string mounts = read_link(handle_, "ns/mnt");
  if (!mounts.empty() && mounts != read_link(AT_FDCWD, "/proc/self/ns/mnt"))
    root_ = "/proc/" + std::to_string(pid) + "/root";
}

ProcessInfo::~ProcessInfo() {
  if (handle_ >= 0) close(handle_);
}

std::optional<std::string> ProcessInfo::variable(std::string_view name) const {
  std::string all = read_entry(handle_, "environ");
  for (std::string_view rest = all; !rest.empty();) {
    std::string_view entry = take_until(rest, '\0');
    if (take_until(entry, '=') == name) return std::string(entry);
  }
  return std::nullopt;
}

std::string ProcessInfo::read(uint64_t address, size_t bytes) const {
  std::string content(bytes, '\0');
  const ssize_t got = pread(memory_.get(), content.data(), bytes, static_cast<off_t>(address));
  return got == std::ssize(content) ? content : std::string();
}

std::string ProcessInfo::absolute(const std::string& path) const {
  const std::string folder = path.starts_with('/') ? "" : read_link(handle_, "cwd");
  std::string whole = folder.empty() ? path : folder + '/' + path;
  struct stat ours {};
  struct stat theirs {};
  if (root_.empty() || stat((root_ + whole).c_str(), &theirs) != 0) return whole;
  // Our own path to the same file outlives the process.
  const bool is_same = stat(whole.c_str(), &ours) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
  return is_same ? whole : root_ + whole;
}

std::string ProcessInfo::executable() const { return absolute(read_link(handle_, "exe")); }

std::vector<FileMapping> ProcessInfo::file_mappings() const {
  std::vector<FileMapping> mappings;
  std::string all = read_entry(handle_, "maps");
  for (std::string_view rest = all; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    size_t path = line.find('/');
    if (path == std::string_view::npos || line.substr(path).starts_with("/memfd:")) continue;
    FileMapping& mapping = mappings.emplace_back();
    mapping.path = absolute(std::string(line.substr(path)));
    mapping.start = number(take_until(line, '-'), 16);
    mapping.end = number(take_until(line, ' '), 16);
    mapping.executable = take_until(line, ' ').find('x') != std::string_view::npos;
    mapping.offset = number(take_until(line, ' '), 16);
    take_until(line, ' ');
    mapping.inode = number(take_until(line, ' '), 10);
  }
  return mappings;
}

std::string ProcessInfo::code_fingerprint() const {
  std::string status = read_entry(handle_, "status");
  std::string_view rest = std::string_view(status).substr(std::min(status.rfind("VmLib:"), status.size()));
  return std::string(take_until(rest, '\n'));
}

std::string ProcessInfo::start_stamp() const { return platform::stat_field(read_entry(handle_, "stat"), 22); }

bool ProcessInfo::is_peer_of(int socket) const {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == pid_;
}

}  // namespace tracelens::jit
