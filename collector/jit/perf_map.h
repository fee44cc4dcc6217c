#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "collector/symbols/input_file.h"

namespace tracelens::jit {

// The list of generated code that a JIT compiler writes for perf: lines of "START SIZE name", the numbers in hex.
class PerfMap {
 public:
  // Reads what was appended to the file since the last call.
  void catch_up(const symbols::InputFile& file);

  // Takes the next bytes of the list, cut anywhere. A line counts once its end has arrived.
  void feed(std::string_view bytes);

  // The latest name for the code at `address`, or null. Valid until more is read.
  const std::string* find(uint64_t address) const;

 private:
  struct Code {
    uint64_t end;
    std::string name;
  };

  void add(std::string_view line);

  std::map<uint64_t, Code> code_;  // Disjoint, by start.
  std::string partial_line_;
  uint64_t consumed_ = 0;
};

}  // namespace tracelens::jit
