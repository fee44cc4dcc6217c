// A code object's table from instructions to lines, in the three formats of 3.9, 3.10 and later versions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracelens::symbols::python {

class LineTable {
 public:
  LineTable() = default;
  LineTable(uint32_t minor_version, uint32_t first_line) : minor_version_(minor_version), first_line_(first_line) {}

  // Any bytes will do. All of them come before the first question.
  void append(std::string_view piece) { encoded_ += piece; }

  // 0 for an instruction that belongs to no line.
  uint32_t line_of(uint32_t instruction);

 private:
  struct Range {
    uint32_t end;  // The number of the instruction after it.
    uint32_t line;
  };

  void add(uint32_t end, uint32_t line);
  void decode_pairs_of_3_9();
  void decode_pairs_of_3_10();
  void decode_locations();

  uint32_t minor_version_ = 0;
  uint32_t first_line_ = 0;
  std::string encoded_;
  std::vector<Range> ranges_;  // Empty until the first question.
};

}  // namespace tracelens::symbols::python
