#pragma once

#include <fcntl.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace tracelens::symbols {

// A regular file that the traced program chose, and that may change or shrink at any time.
class InputFile {
 public:
  // Nothing if it is missing, or is a pipe or a device, which could block.
  static std::optional<InputFile> open(const std::string& path, int folder = AT_FDCWD);
  static std::optional<InputFile> adopt(int descriptor);
  // One that exists only in memory. Its descriptor is -1.
  static InputFile of_bytes(std::string bytes);

  InputFile(InputFile&& other) noexcept;
  InputFile& operator=(InputFile&& other) noexcept;
  ~InputFile();

  std::optional<InputFile> duplicate() const { return adopt(fcntl(descriptor_, F_DUPFD_CLOEXEC, 0)); }

  int descriptor() const { return descriptor_; }
  uint64_t size() const { return size_; }  // When it was opened.
  bool holds(uint64_t offset, uint64_t bytes) const { return offset <= size_ && bytes <= size_ - offset; }

  // Returns how much it read, which is less than asked only at the file's present end.
  size_t read(uint64_t offset, std::span<char> into) const;
  // Empty unless all of it is there.
  std::string read(uint64_t offset, uint64_t bytes) const;

 private:
  explicit InputFile(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
  uint64_t size_ = 0;
  std::string bytes_;
};

}  // namespace tracelens::symbols
