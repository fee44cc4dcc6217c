#include "base/temporary_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

namespace tracelens {

TemporaryFile::TemporaryFile(const std::filesystem::path& folder) : file_(open_unnamed(folder)) {
  if (!file_) {
    std::string name = folder / ".tracelens-XXXXXX";
    file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (!file_) throw_errno();
    temporary_ = name;
  }
  fchmod(file_.get(), 0600);  // Whatever the umask.
}

TemporaryFile::~TemporaryFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

bool TemporaryFile::publish_as_new(const std::filesystem::path& path) {
  if (temporary_.empty() ? link_unnamed(file_.get(), path) : link(temporary_.c_str(), path.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  if (temporary_.empty()) throw_errno();
  // Some file systems have no hard links: take the name with an empty file first.
  if (const Descriptor taken(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)); !taken) {
    if (errno == EEXIST) return false;
    throw_errno();
  }
  publish_over(path);
  return true;
}

void TemporaryFile::publish_over(const std::filesystem::path& path) {
  if (temporary_.empty()) {
    // A link cannot replace a file, so the temporary has a name of its own between two system calls.
    struct stat status {};
    if (fstat(file_.get(), &status) != 0) throw_errno();
    auto name = path.parent_path() / (".tracelens-" + std::to_string(status.st_ino));
    if (!link_unnamed(file_.get(), name)) throw_errno();
    temporary_ = std::move(name);
  }
  if (std::rename(temporary_.c_str(), path.c_str()) != 0) throw_errno();
  temporary_.clear();
}

void write_bytes_to(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = retry([&] { return write(descriptor, bytes.data(), bytes.size()); });
    if (sent < 0 && errno == EAGAIN) {
      // Whoever shares the stream may have made it non-blocking.
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
      continue;
    }
    if (sent < 0) throw_errno();
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
}

void write_all(int descriptor, const std::function<void(const Sink&)>& produce) {
  constexpr size_t kBatchBytes = size_t{64} << 10;
  const auto send = [&](std::string_view bytes) { write_bytes_to(descriptor, bytes); };
  std::string batch;
  produce([&](std::string_view piece) {
    if (batch.size() + piece.size() > kBatchBytes) {
      send(batch);
      batch.clear();
    }
    piece.size() > kBatchBytes ? send(piece) : static_cast<void>(batch.append(piece));
  });
  send(batch);
  // A network file system reports a full disk only on a close.
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy >= 0 && close(copy) != 0 && errno != EINTR) throw_errno();
}

Descriptor open_spool() {
  const char* preferred = std::getenv("TMPDIR");
  // A container with a read-only root still has the last.
  for (const char* folder : {preferred != nullptr ? preferred : "/tmp", "/tmp", "/dev/shm"}) {
    try {
      return TemporaryFile(folder).release();
    } catch (const std::system_error&) {
      continue;
    }
  }
  throw_errno(EROFS);
}

void copy_spool(const Descriptor& spool, int descriptor) {
  write_all(descriptor, [&](const Sink& sink) {
    std::string piece(size_t{1} << 20, '\0');
    for (off_t offset = 0;;) {
      const ssize_t got = retry([&] { return pread(spool.get(), piece.data(), piece.size(), offset); });
      if (got < 0) throw_errno();
      if (got == 0) return;
      sink(std::string_view(piece).substr(0, got));
      offset += got;
    }
  });
}

}  // namespace tracelens
