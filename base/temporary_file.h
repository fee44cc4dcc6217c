// The steps of an atomic write. All throw std::system_error.
#pragma once

#include <filesystem>
#include <functional>

#include "base/descriptor.h"
#include "base/sink.h"

namespace tracelens {

// A private file that gets its name only when it is whole.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::filesystem::path& folder);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  int descriptor() const { return file_.get(); }
  // Returns false if something has that name already.
  bool publish_as_new(const std::filesystem::path& path);
  void publish_over(const std::filesystem::path& path);
  Descriptor release() { return std::move(file_); }

 private:
  Descriptor file_;
  std::filesystem::path temporary_;  // Empty while the file has no name.
};

void write_bytes_to(int descriptor, std::string_view bytes);
// Passes what `produce` makes to the descriptor, in large writes.
void write_all(int descriptor, const std::function<void(const Sink&)>& produce);

// A file with no name, for output that has to wait.
Descriptor open_spool();
// Writes all that the spool holds to the descriptor.
void copy_spool(const Descriptor& spool, int descriptor);

// One for each OS. Where a file cannot be without a name, open_unnamed returns no descriptor.
Descriptor open_unnamed(const std::filesystem::path& folder);
bool link_unnamed(int descriptor, const std::filesystem::path& path);

[[noreturn]] inline void throw_errno(int error = errno) { throw std::system_error(error, std::generic_category()); }

}  // namespace tracelens
