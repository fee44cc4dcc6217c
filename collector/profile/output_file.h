// Files that tracelens writes. Each is private (0600) and appears whole or not at all. A symbolic link's target is
// written, and a device, a FIFO or /dev/stdout is written to, never replaced. A file that cannot be replaced, such
// as a mount point, is overwritten. One whose name ends in .gz is compressed. All failures are UserErrors.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/descriptor.h"
#include "base/sink.h"
#include "collector/profile/profile.h"

namespace tracelens {

// The profile that a collector owns, by holding flock on it for as long as this object lives.
// Where there was no file, a claim puts an empty and incomplete profile, which the destructor removes if replace()
// never succeeded. An existing file stays as it is until then.
class OutputFile {
 public:
  // tracelens.PROGRAM.PID.json in `folder`. Never replaces a file: it takes tracelens.PROGRAM.PID.2.json and so on.
  static OutputFile claim_default(const std::string& folder, const std::string& program_name, int64_t pid);
  // Replaces a file, unless its owner stays for another second: then it takes a suffix, and has a warning.
  static OutputFile claim(const std::string& pattern, int64_t pid);

  OutputFile(OutputFile&&) noexcept = default;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  const std::string& path() const { return path_; }  // Absolute.
  const std::string& warning() const { return warning_; }
  // A stream keeps all that it is given, so it should get the final profile alone.
  bool is_stream() const { return !file_; }

  // Gives up, and leaves the earlier file, as soon as `is_superseded()`.
  void replace(const profile::Profile& profile, const std::function<bool()>& is_superseded = {});
  // Freeing a large file takes a quarter as long as writing it, so the earlier one is held until nobody waits.
  void free_replaced() { replaced_ = Descriptor(); }

 private:
  OutputFile() = default;
  bool create(const std::string& path);
  void create_with_suffix(const std::string& path);
  bool take(const std::string& path);
  void put(const std::function<void(int descriptor)>& produce);

  std::string path_;
  std::string warning_;
  Descriptor file_;
  Descriptor replaced_;
  Descriptor inherited_;  // A stream that was open already.
  bool is_placeholder_ = false;
  bool is_written_in_place_ = false;
};

// Puts the pid, the host and the time (20270101T120000Z) for %p, %h and %t, and % for %%.
std::string expand_output_pattern(const std::string& pattern, int64_t pid);

// Writes what `produce` gives to its sink, which is buffered. The path "-" is standard output.
void write_file(const std::string& path, const std::function<void(const Sink&)>& produce);

// Throws now what `write_file` would throw later, as far as that shows without writing.
void refuse_if_unwritable(const std::string& path);

// Throws if writing `output` would destroy `input`.
void refuse_to_overwrite(const std::string& input, const std::string& output);

}  // namespace tracelens
