#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "collector/symbols/jit/byte_reader.h"
#include "collector/symbols/jit/file_mapping.h"

namespace tracelens::jit {

inline constexpr uint64_t kSmallestPage = 4096;

constexpr bool may_be_pointer(uint64_t word) { return word >> 16 != 0 && word >> 48 == 0; }

// What the system tells about another process. Once that has ended the answers are empty, even if its pid is reused.
class ProcessInfo {
 public:
  // `memory` is the process's own descriptor of its memory, if it gave us one. It is duplicated.
  explicit ProcessInfo(int64_t pid, int memory = -1);
  ProcessInfo(const ProcessInfo&) = delete;
  ProcessInfo& operator=(const ProcessInfo&) = delete;
  ~ProcessInfo();

  std::optional<uid_t> user() const { return user_; }

  // The value that the process was started with.
  std::optional<std::string> variable(std::string_view name) const;

  // The path by which we reach the process's file: it may have another working folder, and in a container another root.
  // Those of executable() and file_mappings() are such paths too.
  std::string absolute(const std::string& path) const;

  std::string executable() const;

  // Its memory. Empty unless all of that can be read.
  std::string read(uint64_t address, size_t bytes) const;
  uint64_t word_at(uint64_t address) const { return ByteReader(read(address, sizeof address)).u64(); }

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
  Descriptor memory_;
  std::optional<uid_t> user_;
  std::string root_;  // Empty if it sees the files that we do.
};

}  // namespace tracelens::jit
