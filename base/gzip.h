// Files whose name ends in .gz.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/descriptor.h"
#include "base/sink.h"

struct gzFile_s;

namespace tracelens {

inline constexpr std::string_view kGzipExtension = ".gz";

// As write_all(), but compressed if the file is to have such a name.
void write_as(std::string_view path, int descriptor, const std::function<void(const Sink&)>& produce);

// Reads a file that may be compressed, whatever its name.
class GzipReader {
 public:
  struct Damaged {
    bool is_cut_off;
  };

  explicit GzipReader(Descriptor file);

  // Empty at the end. Valid until the next call. Throws Damaged or std::system_error.
  std::string_view next_piece();
  // How much of the file itself has been read. Only for one that can seek.
  int64_t offset() const;

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
};

}  // namespace tracelens
