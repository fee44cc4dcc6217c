// The ELF modules of another process, read from its memory: their files may have been replaced since they were loaded.
#pragma once

#include <elf.h>

#include <memory>
#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "collector/inspect/spans.h"
#include "collector/symbols/native/frame_rules.h"

namespace tracelens::inject {

// One program image. After an exec, every read fails.
class RemoteMemory {
 public:
  explicit RemoteMemory(Descriptor file) : file_(std::move(file)) {}

  // Zeros where it cannot be read.
  template <class Value>
  Value read(uint64_t address) const {
    Value value{};
    return read(address, &value, sizeof value) ? value : Value{};
  }
  bool read(uint64_t address, void* into, size_t bytes) const;
  std::string text_at(uint64_t address) const;  // At most some hundred bytes.

 private:
  Descriptor file_;
};

class RemoteModule {
 public:
  // `first` is the mapping of its file's start. Nothing if that is not an ELF module's.
  static std::optional<RemoteModule> read(const RemoteMemory& memory, inspect::Span first, std::string path);

  const std::string& path() const { return path_; }
  bool contains(uint64_t address) const { return span_.contains(address); }
  uint64_t start() const { return span_.start; }
  inspect::Span code() const { return code_; }  // Its last executable segment.

  // Where the current version of a symbol lies. Nothing if the module does not export it.
  std::optional<inspect::Span> find(const RemoteMemory& memory, std::string_view name) const;
  uint64_t address_of(const RemoteMemory& memory, std::string_view name) const;  // Likewise 0.

  // The unused end of the last page of its code.
  inspect::Span padding() const;

  // Reads its unwind tables from its file, the first time.
  void load_rules(int64_t pid) const;
  std::optional<symbols::FrameRule> rule_at(int64_t pid, uint64_t address, unsigned registers) const;

 private:
  struct Rules;

  void read_dynamic_section(const RemoteMemory& memory, const Elf64_Phdr& segment);
  std::vector<uint32_t> candidates_for(const RemoteMemory& memory, std::string_view name) const;

  std::string path_;
  inspect::Span first_mapping_;
  inspect::Span span_;
  inspect::Span code_;
  uint64_t after_code_ = UINT64_MAX;  // Where the next segment starts.
  uint64_t bias_ = 0;
  uint64_t symbols_ = 0, names_ = 0, versions_ = 0, gnu_hashes_ = 0, plain_hashes_ = 0;
  mutable std::shared_ptr<Rules> rules_;
};

}  // namespace tracelens::inject
