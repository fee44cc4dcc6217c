#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/symbols/jit/file_mapping.h"

namespace tracelens::jit {

// What the system tells about another process. Once that has ended the answers are empty, even if its pid is reused.
class ProcessInfo {
 public:
  explicit ProcessInfo(int64_t pid);
  ProcessInfo(const ProcessInfo&) = delete;
  ProcessInfo& operator=(const ProcessInfo&) = delete;
  ~ProcessInfo();

  std::optional<uid_t> user() const { return user_; }

  // The value that the process was started with.
  std::optional<std::string> variable(std::string_view name) const;

  // A path as the process means it, which may be relative to its working folder.
  std::string absolute(const std::string& path) const;

  // In order of address.
  std::vector<FileMapping> file_mappings() const;

  // Changes when code is mapped, and is much cheaper to read than the mappings.
  std::string code_fingerprint() const;

  // The start time, in the unit that the .NET runtime puts in the name of its socket.
  std::string start_stamp() const;

  // Whether it is this process that listens at the other end.
  bool is_peer_of(int socket) const;

 private:
  int64_t pid_;
  int handle_ = -1;
  std::optional<uid_t> user_;
};

}  // namespace tracelens::jit
