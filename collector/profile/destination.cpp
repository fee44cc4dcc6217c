#include "collector/profile/destination.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <optional>

#include "base/temporary_file.h"

namespace tracelens {
namespace {

namespace fs = std::filesystem;

// Past all links in the folders. The last part is left, as a link in /proc/PID/fd may lead to no path.
fs::path in_canonical_folder(const fs::path& path) { return fs::canonical(path.parent_path()) / path.filename(); }

bool names_descriptor(const fs::path& path) {
  const fs::path folder = path.parent_path();
  return folder == "/dev/fd" || (folder.native().starts_with("/proc/") && folder.filename() == "fd");
}

std::optional<int> own_descriptor_named(const fs::path& path) {
  std::error_code missing;
  if (path.parent_path() != fs::canonical("/dev/fd", missing)) return std::nullopt;
  return std::atoi(path.filename().c_str());
}

std::optional<int> standard_stream_that_is(const fs::path& path) {
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
    if (is_named(number, path)) return number;
  }
  return std::nullopt;
}

// Opening the name again would give a position of its own, so that two writers overwrite each other, and would fail for
// a socket.
Descriptor duplicate_for_writing(int number) {
  if ((fcntl(number, F_GETFL) & O_ACCMODE) == O_RDONLY) throw_errno(EBADF);
  Descriptor copy(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) throw_errno();
  return copy;
}

Destination descriptor_destination(const fs::path& path, const fs::path& link, const struct stat& file) {
  Destination destination{.path = path, .is_stream = true, .is_shared = S_ISREG(file.st_mode)};
  if (const std::optional<int> number = own_descriptor_named(link)) {
    destination.inherited = duplicate_for_writing(*number);
  } else {
    // Now, as its process may be gone when there is something to write.
    destination.inherited = Descriptor(open(link.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!destination.inherited) throw_errno();
  }
  return destination;
}

}  // namespace

Destination locate_output(const std::string& name) {
  if (name.ends_with('/')) throw_errno(EISDIR);
  const fs::path path = fs::absolute(name);
  // The kernel follows the links first, so that its rules on loops and on links in shared folders hold.
  struct stat file {};
  const bool exists = stat(path.c_str(), &file) == 0;
  if (!exists && errno != ENOENT) throw_errno();
  if (S_ISDIR(file.st_mode)) throw_errno(EISDIR);

  // By whatever name: `-o log >> log` is the same as `-o /dev/stdout >> log`. Nothing is shared in /dev/null.
  const std::optional<int> standard = exists ? standard_stream_that_is(path) : std::nullopt;
  if (standard && (!S_ISCHR(file.st_mode) || isatty(*standard))) {
    return {path, true, duplicate_for_writing(*standard), true};
  }

  fs::path target = in_canonical_folder(path);
  while (!names_descriptor(target) && fs::is_symlink(target)) {
    target = in_canonical_folder(target.parent_path() / fs::read_symlink(target));
  }
  if (names_descriptor(target)) {
    if (!exists) throw_errno(EBADF);
    return descriptor_destination(path, target, file);
  }
  if (exists && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) throw_errno();
  if (exists && !S_ISREG(file.st_mode)) return {path, true};
  return {target};
}

std::string as_named_by(int64_t pid, const std::string& name) {
  const fs::path path = name;
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return name;
  if (std::atoi(path.filename().c_str()) <= STDERR_FILENO) return name;
  // In the /proc of another pid namespace, that number is another process.
  std::error_code missing;
  const bool is_our_proc = fs::read_symlink("/proc/self", missing) == std::to_string(getpid());
  return fmt::format("/proc/{}/fd/{}", is_our_proc ? pid : 0, path.filename().native());
}

}  // namespace tracelens
