// Readers of the two files in which JIT compilers list their code for perf. Each follows a file as it grows.
#pragma once

#include <cstdint>
#include <string>

#include "base/descriptor.h"
#include "collector/symbols/jit/code_map.h"
#include "collector/symbols/native/input_file.h"

namespace tracelens::jit {

// perf-PID.map: lines of "START SIZE name", the numbers in hex.
class PerfMap {
 public:
  // With the file also open for writing, what has been read stops taking space.
  explicit PerfMap(symbols::InputFile file, Descriptor writable = {})
      : file_(std::move(file)), writable_(std::move(writable)) {}

  // Adds the whole lines that are new since the last call.
  void catch_up(CodeMap& code);

 private:
  symbols::InputFile file_;
  Descriptor writable_;
  uint64_t consumed_ = 0;
  uint64_t released_ = 0;
  std::string partial_line_;
};

// jit-PID.dump: binary records, each with a name and a copy of the code.
class JitDump {
 public:
  explicit JitDump(symbols::InputFile file) : file_(std::move(file)) {}

  // Adds the records that are new since the last call.
  void catch_up(CodeMap& code);

 private:
  symbols::InputFile file_;
  uint64_t next_record_ = 0;  // 0 until the header has been read.
};

}  // namespace tracelens::jit
