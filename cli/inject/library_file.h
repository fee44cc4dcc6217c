// Getting libtrace.so to a process that may have another root, or a user who cannot read it.
#pragma once

#include "cli/inject/target.h"

namespace tracelens::inject {

class LibraryFile {
 public:
  // The one for the target's libc. Throws a refusal if that is not installed.
  explicit LibraryFile(const Target& target);

  uint64_t entry_offset() const { return entry_offset_; }

  // A path by which the target and its children can load it: the installed file, or else a copy in a temporary folder
  // of the target's. Empty if there is no such folder.
  std::string offer(const std::string& unique_name);
  bool has_copy() const { return static_cast<bool>(copy_folder_); }
  void remove_copy() const;

  // Writes it into a memory file that the target has made, and returns the path by which the target can load that.
  std::string fill(int descriptor) const;
  static constexpr char kMemoryFileName[] = "libtrace.so";

 private:
  bool is_visible() const;

  const Target& target_;
  std::string path_;
  std::string content_;  // What a loader needs of it.
  uint64_t entry_offset_ = 0;
  Descriptor copy_folder_;
  std::string copy_name_;
};

}  // namespace tracelens::inject
