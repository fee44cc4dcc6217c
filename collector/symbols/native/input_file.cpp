#include "collector/symbols/native/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace tracelens::symbols {

std::optional<InputFile> InputFile::open(const std::string& path, int folder) {
  // Merely opening a device can have effects.
  struct stat status {};
  if (fstatat(folder, path.c_str(), &status, 0) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return adopt(openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

std::optional<InputFile> InputFile::adopt(int descriptor) {
  InputFile file(descriptor);
  struct stat status {};
  if (descriptor < 0 || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  file.size_ = status.st_size;
  return file;
}

InputFile InputFile::of_bytes(std::string bytes) {
  InputFile file(-1);
  file.size_ = bytes.size();
  file.bytes_ = std::move(bytes);
  return file;
}

InputFile::InputFile(InputFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), size_(other.size_), bytes_(std::move(other.bytes_)) {}

InputFile& InputFile::operator=(InputFile&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(size_, other.size_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

size_t InputFile::read(uint64_t offset, std::span<char> into) const {
  if (descriptor_ < 0) return offset < bytes_.size() ? bytes_.copy(into.data(), into.size(), offset) : 0;
  size_t done = 0;
  while (done < into.size()) {
    ssize_t got = pread(descriptor_, into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += got;
  }
  return done;
}

std::string InputFile::read(uint64_t offset, uint64_t bytes) const {
  if (!holds(offset, bytes)) return {};
  std::string content(bytes, '\0');
  if (read(offset, content) != bytes) return {};
  return content;
}

}  // namespace tracelens::symbols
